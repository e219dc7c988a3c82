/* Where a Valkey or Redis server is: redis://[USER@]HOST[:PORT][/DATABASE], or rediss:// for TLS.
 */
#pragma once

#include "base/slice.h"

/* Plain data. `{0}` names no server. */
struct redis_url {
    char authority[272]; /* HOST:PORT */
    char user[128];      /* empty for the default user */
    unsigned database;
    bool uses_tls;
};

/* Returns NULL, or a constant phrase that says what is wrong with the text. */
const char *redis_url_parse(struct redis_url *url, struct slice text);
