/* Where a Valkey or Redis server is: redis://[USER@]HOST[:PORT][/DATABASE], or rediss:// for TLS.
 */
#pragma once

#include "base/slice.h"

enum { MAX_AUTHORITY = 272 };

/* Holds no pointers. `{0}` names no server. */
struct redis_url {
    char authority[MAX_AUTHORITY]; /* HOST:PORT */
    char user[128];                /* empty for the default user */
    unsigned database;
    bool uses_tls;
};

/* Returns NULL on success, or a constant phrase that describes the error in the URL. */
const char *redis_url_parse(struct redis_url *url, struct slice text);

struct redis_address {
    char authority[MAX_AUTHORITY];
};

/* Reads the address in a cluster's MOVED or ASK error. `from` is the server that sent the error.
 * Returns false, and changes nothing, for any other error. */
bool redis_read_redirect(struct redis_address *address, struct slice error,
                         const struct redis_address *from);
