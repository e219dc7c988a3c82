/* A list of HTTP header fields. `{0}` is empty. */
#pragma once

#include "base/buf.h"

struct headers {
    struct buf packed; /* name NUL value NUL ... */
};

/* Both parts are followed by a NUL, and valid until the list changes. */
struct header {
    struct slice name;
    struct slice value;
};

#define HEADERS_EACH(header, list) for (struct header header = {0}; headers_next(list, &(header));)

/* Steps to the next field, or from `{0}` to the first. */
bool headers_next(const struct headers *list, struct header *header);

/* Whether the name is a token and the value has no control character other than a tab. */
bool header_is_valid(struct slice name, struct slice value);

/* Appends a field. One that is not valid is left out, so none can smuggle in another. */
bool headers_add(struct headers *list, struct slice name, struct slice value);

/* The first value of that name, in any case. Its `data` is NULL if there is none. */
struct slice headers_get(const struct headers *list, const char *name);

void headers_remove(struct headers *list, const char *name);
void headers_set(struct headers *list, const char *name, struct slice value);

/* Appends the fields that may cross a proxy: not those about one connection, framing or cookies. */
void headers_forward(struct headers *to, const struct headers *from);

void headers_copy(struct headers *to, const struct headers *from);
void headers_free(struct headers *list);
