/* Copying a JSON value while changing parts of it or its layout. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* `{0}` copies the value unchanged, on one line. */
struct json_copier {
    /* Called for every value. To replace the value, write the new one to `out` (json/write.h, with
     * a NULL key) and return true. The outermost value has a NULL `parent` and a `depth` of 0. */
    bool (*replace)(const void *context, const json *value, const json *parent, size_t depth,
                    struct buf *out);
    const void *context;
    bool sort_keys;
    bool indent; /* by two spaces a level; an array of scalars stays on one line */
};

/* Writes the copy; `out` and `key` work as in json/write.h. A missing value is written as null. */
void json_put_copy(struct buf *out, const char *key, const json *value,
                   const struct json_copier *copier);
