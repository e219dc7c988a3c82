#include "upstream/headers.h"

#include <ctype.h>

#include "base/alloc.h"

bool headers_next(const struct headers *list, struct header *header) {
    const char *at =
        header->value.data ? header->value.data + header->value.size + 1 : list->packed.data;
    if (list->packed.size == 0 || at == list->packed.data + list->packed.size)
        return false;
    header->name = (struct slice){at, strlen(at)};
    at += header->name.size + 1;
    header->value = (struct slice){at, strlen(at)};
    return true;
}

bool header_is_valid(struct slice name, struct slice value) {
    for (size_t at = 0; at < name.size; at++) {
        char c = name.data[at];
        if (!isalnum((unsigned char)c) && c != '-' && (!c || !strchr("!#$%&'*+.^_`|~", c)))
            return false;
    }
    unsigned char controls = 0; /* without a branch, so that the loop is vectorised */
    for (size_t at = 0; at < value.size; at++) {
        unsigned char c = (unsigned char)value.data[at];
        controls |= (unsigned char)(((c < ' ') & (c != '\t')) | (c == 0x7f));
    }
    return name.size && !controls;
}

static void append(struct headers *list, struct slice name, struct slice value) {
    buf_add(&list->packed, name);
    buf_add_char(&list->packed, '\0');
    buf_add(&list->packed, value);
    buf_add_char(&list->packed, '\0');
}

bool headers_add(struct headers *list, struct slice name, struct slice value) {
    bool valid = header_is_valid(name, value);
    if (valid)
        append(list, name, value);
    return valid;
}

struct slice headers_get(const struct headers *list, const char *name) {
    HEADERS_EACH(header, list)
        if (slice_is_nocase(header.name, name))
            return header.value;
    return (struct slice){0};
}

void headers_remove(struct headers *list, const char *name) {
    if (!headers_get(list, name).data)
        return;
    struct headers kept = {0};
    HEADERS_EACH(header, list)
        if (!slice_is_nocase(header.name, name))
            append(&kept, header.name, header.value);
    headers_free(list);
    *list = kept;
}

void headers_set(struct headers *list, const char *name, struct slice value) {
    if (slice_equal(headers_get(list, name), value) && value.size)
        return;
    headers_remove(list, name);
    headers_add(list, slice_of(name), value);
}

static bool stays_behind(struct slice name) {
    const struct slice names[] = {
        S("connection"),
        S("keep-alive"),
        S("proxy-connection"),
        S("proxy-authenticate"),
        S("proxy-authorization"),
        S("te"),
        S("trailer"),
        S("transfer-encoding"),
        S("upgrade"),
        S("expect"),
        S("host"),
        S("content-length"),
        S("content-encoding"),
        S("accept-encoding"),
        S("cookie"),
        S("set-cookie"),
        S("alt-svc"),
        S("strict-transport-security"),
    };
    for (size_t at = 0; at < COUNT_OF(names); at++)
        if (name.size == names[at].size && slice_is_nocase(name, names[at].data))
            return true;
    return false;
}

void headers_forward(struct headers *to, const struct headers *from) {
    struct buf named = {0}; /* Connection may name more fields that are for this hop alone */
    HEADERS_EACH(header, from) {
        if (!stays_behind(header.name)) {
            append(to, header.name, header.value);
        } else if (slice_is_nocase(header.name, "connection") &&
                   !slice_is_nocase(header.value, "keep-alive")) {
            buf_add(&named, header.value);
            buf_add_char(&named, ',');
        }
    }
    for (struct slice rest = buf_slice(&named); rest.size;) {
        char *name = slice_dup(slice_trim(slice_take_until(&rest, ',')));
        headers_remove(to, name);
        free(name);
    }
    buf_free(&named);
}

void headers_copy(struct headers *to, const struct headers *from) {
    buf_set(&to->packed, buf_slice(&from->packed));
}

void headers_free(struct headers *list) {
    buf_free(&list->packed);
}
