#include "upstream/endpoint.h"

#include <ctype.h>
#include <stdio.h>

#include "upstream/url_parts.h"

static bool store(char *field, size_t room, struct slice text) {
    return (size_t)snprintf(field, room, "%.*s", SLICE_ARGS(text)) < room;
}

static bool is_azure_host(struct slice host) {
    return slice_ends_with(host, ".openai.azure.com") ||
           slice_ends_with(host, ".openai.azure.us") || slice_ends_with(host, ".openai.azure.cn") ||
           slice_ends_with(host, ".services.ai.azure.com") ||
           slice_ends_with(host, ".cognitiveservices.azure.com");
}

/* Cuts "/deployments/NAME" off the end of an Azure path, and returns the name. */
static struct slice take_deployment(struct slice *path) {
    static const char marker[] = "/openai/deployments/";
    const char *found = memmem(path->data, path->size, marker, strlen(marker));
    if (!found)
        return S("");
    size_t at = (size_t)(found - path->data);
    struct slice rest = slice_skip(*path, at + strlen(marker));
    path->size = at + strlen("/openai");
    return slice_take_until(&rest, '/');
}

static bool set_path(struct endpoint *endpoint, struct slice path, struct slice query) {
    while (slice_take_suffix(&path, "/"))
        continue;
    bool exact =
        slice_take_suffix(&path, "/responses") || slice_take_suffix(&path, "/chat/completions");
    struct slice deployment = take_deployment(&path);
    bool has_version = slice_contains(query, "api-version=");
    if (endpoint->is_azure && slice_is(path, "/v1")) /* copied from another server's base URL */
        path = S("");
    endpoint->is_azure |= has_version || deployment.size;
    if (endpoint->is_azure && path.size == 0)
        path = S("/openai");
    bool azure_root = endpoint->is_azure && slice_ends_with(path, "/openai");
    /* A dated api-version means the older URLs; "v1" and "preview" mean the v1 URLs. */
    endpoint->is_dated = azure_root && slice_contains(query, "api-version=2");
    bool lacks_v1 = azure_root ? !endpoint->is_dated : path.size == 0 && !exact;
    return (size_t)snprintf(endpoint->path, sizeof endpoint->path, "%.*s%s", SLICE_ARGS(path),
                            lacks_v1 ? "/v1" : "") < sizeof endpoint->path &&
           store(endpoint->deployment, sizeof endpoint->deployment, deployment) &&
           store(endpoint->query, sizeof endpoint->query, query);
}

static const char *assemble(struct endpoint *endpoint, char *const parts[PART_COUNT]) {
    if (!slice_is(slice_of(parts[SCHEME]), "http") && !slice_is(slice_of(parts[SCHEME]), "https"))
        return "it must start with http:// or https://";
    if (parts[USER])
        return "it must not hold a user name or password";
    size_t size =
        (size_t)snprintf(endpoint->origin, sizeof endpoint->origin, "%s://%s%s%s", parts[SCHEME],
                         parts[HOST], parts[PORT] ? ":" : "", parts[PORT] ? parts[PORT] : "");
    for (char *at = endpoint->origin; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    endpoint->is_azure = is_azure_host(slice_of(endpoint->origin));
    bool fits =
        size < sizeof endpoint->origin &&
        set_path(endpoint, slice_of(parts[PATH] ? parts[PATH] : ""), slice_of(parts[QUERY]));
    return fits ? NULL : "it is too long";
}

const char *endpoint_parse(struct endpoint *endpoint, struct slice url) {
    *endpoint = (struct endpoint){0};
    if (!slice_contains(url, "://"))
        return "it must start with http:// or https://";
    char *parts[PART_COUNT];
    const char *problem = url_split(slice_trim(url), false, parts);
    if (!problem)
        problem = assemble(endpoint, parts);
    url_parts_free(parts);
    return problem;
}

bool endpoint_names_model(const struct endpoint *endpoint, struct slice path) {
    return endpoint->is_dated &&
           (slice_is(path, "/chat/completions") || slice_is(path, "/completions") ||
            slice_is(path, "/embeddings") || slice_starts_with(path, "/audio/") ||
            slice_starts_with(path, "/images/"));
}

/* Percent-encodes a model's name as one path segment. "." and ".." are encoded twice, so that a
 * server that decodes the path does not resolve them. */
static void add_segment(struct buf *out, struct slice name) {
    if (slice_is(name, ".") || slice_is(name, ".."))
        buf_add_text(out, name.size == 1 ? "%252E" : "%252E%252E");
    else
        buf_add_percent_encoded(out, name, "-_.");
}

void endpoint_url(const struct endpoint *endpoint, struct slice path, struct slice query,
                  struct slice model, struct buf *out) {
    buf_add_text(out, endpoint->origin);
    buf_add_text(out, endpoint->path);
    if (*endpoint->deployment)
        model = slice_of(endpoint->deployment);
    if (model.size && endpoint_names_model(endpoint, path)) {
        buf_add_text(out, "/deployments/");
        add_segment(out, model);
    }
    buf_add(out, path);
    if (*endpoint->query || query.size)
        buf_add_char(out, '?');
    buf_add_text(out, endpoint->query);
    if (*endpoint->query && query.size)
        buf_add_char(out, '&');
    buf_add(out, query);
}

struct slice authority_take_port(struct slice *authority) {
    const char *colon = authority->size ? memrchr(authority->data, ':', authority->size) : NULL;
    if (!colon || slice_ends_with(*authority, "]"))
        return S("");
    struct slice port = slice_skip(*authority, (size_t)(colon - authority->data) + 1);
    authority->size -= port.size + 1;
    return port;
}

struct slice authority_of_url(struct slice url) {
    slice_take_until(&url, '/');
    url = slice_skip(url, 1);
    url = slice_take_until(&url, '/');
    return slice_take_until(&url, '?');
}

bool is_loopback_authority(struct slice authority) {
    struct slice host = authority;
    authority_take_port(&host);
    bool is_numeric = slice_starts_with(host, "127.");
    for (size_t at = 0; is_numeric && at < host.size; at++)
        is_numeric = host.data[at] == '.' || (host.data[at] >= '0' && host.data[at] <= '9');
    return is_numeric || slice_is(host, "[::1]") || slice_is_nocase(host, "localhost");
}
