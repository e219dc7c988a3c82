/* Keeps keys out of what is written to disk. `{0}` knows none. */
#pragma once

#include "base/headers.h"
#include "json/json.h"

struct secrets {
    struct buf lines;
};

/* Adds the credentials among the headers. */
void secrets_learn(struct secrets *secrets, const struct headers *headers);

/* Likewise, among the parameters of a URL's query. */
void secrets_learn_query(struct secrets *secrets, struct slice query);

/* Appends the text with each key blanked. Short keys are placeholders such as "none", which would
 * match ordinary words, so they are looked for only in an error message. */
void secrets_blank(const struct secrets *secrets, struct slice text, bool is_error,
                   struct buf *out);

/* Puts a value on one line, blanking the keys and members that hold credentials. */
void secrets_put(const struct secrets *secrets, struct buf *out, const char *key,
                 const json *value);

void secrets_free(struct secrets *secrets);
