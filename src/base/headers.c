#include "base/headers.h"

#include "base/alloc.h"

/* A list's initial capacity in bytes: enough for most, yet small enough for alloc.c's cache. */
enum { USUAL_SIZE = 1000 };

static bool is_token_char(char c) {
    /* A bit for each ASCII character that RFC 9110 allows in a token. */
    static const uint64_t allowed[] = {0x03ff6cfa00000000U, 0x57ffffffc7fffffeU, 0, 0};
    return allowed[(unsigned char)c >> 6] >> (c & 63) & 1;
}

bool header_is_valid(struct slice name, struct slice value) {
    for (size_t at = 0; at < name.size; at++)
        if (!is_token_char(name.data[at]))
            return false;
    unsigned char controls = 0; /* without a branch, so that the loop is vectorised */
    for (size_t at = 0; at < value.size; at++) {
        unsigned char c = (unsigned char)value.data[at];
        controls |= (unsigned char)(((c < ' ') & (c != '\t')) | (c == 0x7f));
    }
    return name.size && !controls;
}

void headers_append(struct headers *list, struct header header) {
    uint32_t sizes[] = {(uint32_t)header.name.size, (uint32_t)header.value.size};
    size_t size = sizeof sizes + header.name.size + header.value.size + 2;
    char *out = buf_reserve(&list->packed, list->packed.size ? size : MAX(size, USUAL_SIZE));
    out = mempcpy(mempcpy(out, sizes, sizeof sizes), header.name.data, header.name.size);
    *out++ = '\0';
    if (header.value.size)
        out = mempcpy(out, header.value.data, header.value.size);
    *out = '\0';
    list->packed.size += size;
}

bool headers_add(struct headers *list, struct slice name, struct slice value) {
    bool valid = header_is_valid(name, value);
    if (valid)
        headers_append(list, (struct header){name, value});
    return valid;
}

struct slice headers_get(const struct headers *list, const char *name) {
    size_t size = strlen(name);
    HEADERS_EACH(header, list)
        if (header.name.size == size && strcasecmp(header.name.data, name) == 0)
            return header.value;
    return (struct slice){0};
}

void headers_remove(struct headers *list, const char *name) {
    for (struct slice value; (value = headers_get(list, name)).data;) {
        size_t start =
            (size_t)(value.data - list->packed.data) - 1 - strlen(name) - 2 * sizeof(uint32_t);
        struct slice rest = slice_skip(buf_slice(&list->packed),
                                       (size_t)(value.data - list->packed.data) + value.size + 1);
        memmove(list->packed.data + start, rest.data, rest.size);
        list->packed.size = start + rest.size;
    }
}

void headers_set(struct headers *list, const char *name, struct slice value) {
    size_t named = 0;
    HEADERS_EACH(header, list)
        named += slice_is_nocase(header.name, name);
    if (named == 1 && slice_equal(headers_get(list, name), value))
        return;
    headers_remove(list, name);
    headers_add(list, slice_of(name), value);
}

/* `word` is in lower case. Testing the last letter first saves most headers a library call. */
static inline bool ends_with_nocase(struct slice name, const char *word) {
    size_t size = strlen(word);
    return name.size >= size && (name.data[name.size - 1] | 0x20) == word[size - 1] &&
           slice_is_nocase(slice_skip(name, name.size - size), word);
}

/* "auth" counts only at the end of a name, as in Helicone-Auth, since it also begins "author". */
static inline bool has_credential_word(struct slice name, bool (*has)(struct slice, const char *)) {
    return (has(name, "authorization") || has(name, "key") || has(name, "token") ||
            has(name, "secret") || ends_with_nocase(name, "auth")) &&
           !slice_contains_nocase(name, "idempotency");
}

bool may_name_credential(struct slice name) {
    return has_credential_word(name, slice_contains_nocase);
}

bool names_credential(struct slice name) {
    return has_credential_word(name, ends_with_nocase) &&
           !slice_contains_nocase(name, "srf"); /* CSRF or XSRF */
}

struct slice presented_key(const struct headers *headers) {
    static const char *const names[] = {"authorization", "api-key", "x-api-key", "x-goog-api-key"};
    struct slice key = {0};
    for (size_t at = 0; at < COUNT_OF(names) && key.size == 0; at++) {
        key = headers_get(headers, names[at]);
        if (slice_is_nocase(slice_head(key, strlen("bearer ")), "bearer "))
            key = slice_trim(slice_skip(key, strlen("bearer ")));
    }
    return key;
}

static bool is_never_forwarded(struct slice name) {
    static const struct slice names[] = {
        SLICE_INIT("connection"),
        SLICE_INIT("keep-alive"),
        SLICE_INIT("proxy-connection"),
        SLICE_INIT("proxy-authenticate"),
        SLICE_INIT("proxy-authorization"),
        SLICE_INIT("te"),
        SLICE_INIT("trailer"),
        SLICE_INIT("transfer-encoding"),
        SLICE_INIT("upgrade"),
        SLICE_INIT("expect"),
        SLICE_INIT("host"),
        SLICE_INIT("content-length"),
        SLICE_INIT("content-encoding"),
        SLICE_INIT("accept-encoding"),
        SLICE_INIT("cookie"),
        SLICE_INIT("set-cookie"),
        SLICE_INIT("alt-svc"),
        SLICE_INIT("strict-transport-security"),
    };
#pragma GCC unroll 32
    for (size_t at = 0; at < COUNT_OF(names); at++)
        if (name.size == names[at].size && strcasecmp(name.data, names[at].data) == 0)
            return true;
    return false;
}

void headers_forward(struct headers *to, const struct headers *from) {
    struct buf named = {0}; /* the Connection header may name more hop-by-hop fields */
    HEADERS_EACH(header, from) {
        if (!is_never_forwarded(header.name)) {
            headers_append(to, header);
        } else if (slice_is_nocase(header.name, "connection") &&
                   !slice_is_nocase(header.value, "keep-alive")) {
            buf_add(&named, header.value);
            buf_add_char(&named, ',');
        }
    }
    for (struct slice rest = buf_slice(&named); rest.size;) {
        char *name = slice_dup(slice_trim(slice_take_until(&rest, ',')));
        headers_remove(to, name);
        alloc_free(name);
    }
    buf_free(&named);
}

void headers_copy(struct headers *to, const struct headers *from) {
    buf_clear(&to->packed);
    buf_reserve(&to->packed, USUAL_SIZE);
    buf_add(&to->packed, buf_slice(&from->packed));
}

void headers_free(struct headers *list) {
    buf_free(&list->packed);
}
