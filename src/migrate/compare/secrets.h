/* Keeps API keys out of results and captures. A zeroed `struct secrets` is an empty set of keys. */
#pragma once

#include "base/headers.h"
#include "json/json.h"

struct secrets {
    struct buf lines; /* one key a line */
};

/* These register the credentials found in the headers, or in a URL's query. */
void secrets_add_headers(struct secrets *secrets, const struct headers *headers);
void secrets_add_query(struct secrets *secrets, struct slice query);

/* Returns the text with each key replaced by "[redacted]": `text` itself, or a copy in `arena`.
 * Short keys tend to be placeholders such as "none", so they are replaced only in an error
 * message. */
struct slice secrets_redact(const struct secrets *secrets, struct arena *arena, struct slice text,
                            bool is_error);

/* Writes a JSON value on one line, redacting the keys and any member that holds a credential. */
void secrets_put(const struct secrets *secrets, struct buf *out, const char *key,
                 const json *value);

void secrets_free(struct secrets *secrets);
