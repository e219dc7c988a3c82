/* A list of HTTP header fields. `{0}` is empty. */
#pragma once

#include "base/buf.h"

struct headers {
    struct buf packed; /* for each field: name size, value size, name, NUL, value, NUL */
};

/* The name and the value are each followed by a NUL, and are valid until the list changes. */
struct header {
    struct slice name;
    struct slice value;
};

#define HEADERS_EACH(header, list) for (struct header header = {0}; headers_next(list, &(header));)

/* Steps to the next field, or from `{0}` to the first. */
static inline bool headers_next(const struct headers *list, struct header *header) {
    uint32_t sizes[2];
    const char *at =
        header->value.data ? header->value.data + header->value.size + 1 : list->packed.data;
    if (list->packed.size == 0 || at == list->packed.data + list->packed.size)
        return false;
    memcpy(sizes, at, sizeof sizes);
    header->name = (struct slice){at + sizeof sizes, sizes[0]};
    header->value = (struct slice){at + sizeof sizes + sizes[0] + 1, sizes[1]};
    return true;
}

/* Whether the name is a token and the value has no control character other than a tab. */
bool header_is_valid(struct slice name, struct slice value);

/* Appends a field. An invalid one is left out and false is returned, which prevents header
 * injection. */
bool headers_add(struct headers *list, struct slice name, struct slice value);

/* Appends a field without checking it, so it must be known to be valid. */
void headers_append(struct headers *list, struct header header);

/* The value of the first field called `name`, ignoring case. `data` is NULL if there is none. */
struct slice headers_get(const struct headers *list, const char *name);

void headers_remove(struct headers *list, const char *name);
void headers_set(struct headers *list, const char *name, struct slice value);

/* Whether a header or query parameter of this name could hold a credential, and so must be kept
 * from other servers and from files. When in doubt, true. */
bool may_name_credential(struct slice name);

/* Like may_name_credential(), but false when in doubt. Use it to pick the headers that identify a
 * caller: wrongly picking one that changes with each request would make every request a new
 * caller. */
bool names_credential(struct slice name);

/* The API key from Authorization or another usual key header, without "Bearer". Empty if none. */
struct slice presented_key(const struct headers *headers);

/* Appends the fields that a proxy may pass on: all but hop-by-hop ones, framing and cookies. */
void headers_forward(struct headers *to, const struct headers *from);

void headers_copy(struct headers *to, const struct headers *from);
void headers_free(struct headers *list);
