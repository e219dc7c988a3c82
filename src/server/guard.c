#include "server/guard.h"

enum { MAX_QUOTE_LEN = 200 };

bool is_listed_origin(const struct config *config, const struct headers *headers) {
    struct slice origin = config->cors_origins.count ? headers_get(headers, "origin") : S("");
    for (size_t at = 0; origin.size && at < config->cors_origins.count; at++)
        if (slice_is_nocase(origin, config->cors_origins.items[at]) ||
            strcmp(config->cors_origins.items[at], "*") == 0)
            return true;
    return false;
}

static bool refuse_page(struct slice origin, struct api_error *error) {
    if (!origin.size)
        return api_error_set(error, 403, "foreign_origin",
                             "This proxy holds a key and has no client keys, so it refuses web "
                             "pages that send no Origin. Others can be listed in cors-origins.");
    return api_error_set(error, 403, "foreign_origin",
                         "The web page at %.*s may not call this proxy. To allow it, add that "
                         "origin to cors-origins.",
                         SLICE_ARGS(slice_head(origin, MAX_QUOTE_LEN)));
}

bool guard_web_pages(const struct config *config, const struct headers *headers, bool is_preflight,
                     struct api_error *error) {
    bool has_open_key = !config->client_keys.count && config_holds_key(config);
    if (!has_open_key && !is_preflight)
        return true;
    /* Blocks DNS rebinding: a web page whose host name resolves to loopback counts as same-origin,
     * but the Host header still shows that name. */
    struct slice host = headers_get(headers, "host");
    if (has_open_key && host.size && !address_path(&config->listen) && !is_loopback_authority(host))
        return api_error_set(error, 403, "foreign_host",
                             "This proxy holds a key and has no client keys, so it answers only to "
                             "localhost. Set client-keys to use the name %.*s.",
                             SLICE_ARGS(slice_head(host, MAX_QUOTE_LEN)));
    /* A browser's requests for images and links have no Origin header, but they do have
     * Sec-Fetch-Site. */
    struct slice site = headers_get(headers, "sec-fetch-site");
    struct slice origin = headers_get(headers, "origin");
    bool from_page = is_preflight || origin.data || (site.size && !slice_is(site, "none"));
    return !from_page || is_listed_origin(config, headers) || refuse_page(origin, error);
}

bool guard_client_key(const struct config *config, const struct headers *headers,
                      struct api_error *error) {
    if (config->client_keys.count == 0)
        return true;
    struct slice key = presented_key(headers);
    return (key.size && key_set_has(&config->client_keys, key)) ||
           api_error_set(error, 401, "invalid_api_key",
                         "%s The proxy needs one of its client keys.",
                         key.size ? "Incorrect API key provided." : "No API key was provided.");
}

void add_cors_headers(const struct headers *request, struct headers *reply) {
    headers_add(reply, S("Access-Control-Allow-Origin"), headers_get(request, "origin"));
    headers_add(reply, S("Access-Control-Expose-Headers"), S("*"));
    headers_add(reply, S("Vary"), S("Origin"));
    struct slice method = headers_get(request, "access-control-request-method");
    struct slice names = headers_get(request, "access-control-request-headers");
    if (method.size) {
        headers_add(reply, S("Access-Control-Allow-Methods"), method);
        headers_add(reply, S("Access-Control-Max-Age"), S("600"));
    }
    if (names.size)
        headers_add(reply, S("Access-Control-Allow-Headers"), names);
}
