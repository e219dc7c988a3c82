#include "upstream/redis_url.h"

#include <ctype.h>
#include <stdio.h>

#include "upstream/endpoint.h"
#include "upstream/url_parts.h"

static const char *assemble(struct redis_url *url, char *const parts[PART_COUNT]) {
    struct slice path = slice_skip(slice_of(parts[PATH]), 1);
    uint64_t database = 0;
    if (parts[PASSWORD] && *parts[PASSWORD])
        return "it must not hold the password, which has an option of its own";
    if (parts[QUERY] || (path.size && (!slice_to_uint(path, &database) || database > INT32_MAX)))
        return "only a database number, such as /0, may follow the port";
    url->database = (unsigned)database;
    bool fits = (size_t)snprintf(url->authority, sizeof url->authority, "%s:%s", parts[HOST],
                                 parts[PORT] ? parts[PORT] : "6379") < sizeof url->authority &&
                (size_t)snprintf(url->user, sizeof url->user, "%s",
                                 parts[USER] ? parts[USER] : "") < sizeof url->user;
    return fits ? NULL : "it is too long";
}

const char *redis_url_parse(struct redis_url *url, struct slice text) {
    text = slice_trim(text);
    *url = (struct redis_url){.uses_tls = slice_starts_with(text, "rediss://")};
    if (!url->uses_tls && !slice_starts_with(text, "redis://"))
        return "it must start with redis:// or rediss://";
    char *parts[PART_COUNT];
    const char *problem = url_split(text, true, parts);
    if (!problem)
        problem = assemble(url, parts);
    url_parts_free(parts);
    return problem;
}

static bool is_host(struct slice text) {
    for (size_t at = 0; at < text.size; at++)
        if (!isalnum((unsigned char)text.data[at]) &&
            (!text.data[at] || !strchr(".-_:", text.data[at])))
            return false;
    return text.size < MAX_AUTHORITY - strlen("[]:65535");
}

bool redis_read_redirect(struct redis_address *address, struct slice error,
                         const struct redis_address *from) {
    if (!slice_take_prefix(&error, "MOVED ") && !slice_take_prefix(&error, "ASK "))
        return false;
    slice_take_until(&error, ' '); /* the slot */
    struct slice host = error;
    uint64_t port = 0;
    if (!slice_to_uint(authority_take_port(&host), &port) || !is_host(host) || port == 0 ||
        port > UINT16_MAX)
        return false;
    bool is_ipv6 = memchr(host.data, ':', host.size);
    if (host.size == 0) { /* an empty host means the same host as `from` */
        host = slice_of(from->authority);
        authority_take_port(&host);
    }
    snprintf(address->authority, sizeof address->authority, "%s%.*s%s:%u", is_ipv6 ? "[" : "",
             SLICE_ARGS(host), is_ipv6 ? "]" : "", (unsigned)port);
    return true;
}
