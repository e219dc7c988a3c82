#include "upstream/redis_url.h"

#include <curl/curl.h>
#include <stdio.h>

#include "base/alloc.h"

enum { USER, PASSWORD, HOST, PORT, PATH, QUERY, PART_COUNT };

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
    static const CURLUPart names[PART_COUNT] = {CURLUPART_USER, CURLUPART_PASSWORD,
                                                CURLUPART_HOST, CURLUPART_PORT,
                                                CURLUPART_PATH, CURLUPART_QUERY};
    text = slice_trim(text);
    *url = (struct redis_url){.uses_tls = slice_starts_with(text, "rediss://")};
    if (!url->uses_tls && !slice_starts_with(text, "redis://"))
        return "it must start with redis:// or rediss://";
    char *copy = slice_dup(text);
    CURLU *parsed = alloc_checked(curl_url());
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, copy, CURLU_NON_SUPPORT_SCHEME);
    char *parts[PART_COUNT] = {0};
    for (int at = 0; at < PART_COUNT; at++)
        curl_url_get(parsed, names[at], &parts[at], at == USER ? CURLU_URLDECODE : 0);
    const char *problem = code == CURLUE_OK ? assemble(url, parts) : curl_url_strerror(code);
    for (int at = 0; at < PART_COUNT; at++)
        curl_free(parts[at]);
    curl_url_cleanup(parsed);
    alloc_free(copy);
    return problem;
}
