#include "server/target.h"

#include "bridge/stored.h"
#include "translate/reply_spec.h"

/* Servers differ in how they decode and split a path, so this finds a "." or ".." segment under any
 * interpretation: percent-encoded twice, between backslashes, or before a ";" parameter. */
static bool has_dot_segment(struct slice path) {
    if (!path.size || (!memchr(path.data, '.', path.size) && !memchr(path.data, '%', path.size)))
        return false;
    struct buf once = {0};
    struct buf twice = {0};
    buf_add_percent_decoded(&once, path);
    buf_add_percent_decoded(&twice, buf_slice(&once));
    for (size_t at = 0; at < twice.size; at++)
        if (twice.data[at] == '\\' || twice.data[at] == ';' || twice.data[at] == '\0')
            twice.data[at] = '/';
    bool found = false;
    for (struct slice rest = buf_slice(&twice); rest.size && !found;) {
        struct slice segment = slice_take_until(&rest, '/');
        found = slice_is(segment, ".") || slice_is(segment, "..");
    }
    buf_free(&once);
    buf_free(&twice);
    return found;
}

/* Takes the next segment, however many slashes come before it. */
static struct slice take_segment(struct slice *path) {
    while (slice_take_prefix(path, "/"))
        continue;
    struct slice rest = *path;
    struct slice segment = slice_take_until(&rest, '/');
    *path = slice_skip(*path, segment.size);
    return segment;
}

static bool skip_segment(struct slice *path, const char *name) {
    struct slice rest = *path;
    bool found = slice_is(take_segment(&rest), name);
    if (found)
        *path = rest;
    return found;
}

static bool is_only(struct slice path, const char *name) {
    return skip_segment(&path, name) && take_segment(&path).size == 0;
}

static enum service api_service(struct target *target, struct slice method) {
    struct slice rest = target->path;
    if (is_only(rest, ""))
        return SERVICE_NONE;
    bool reads = slice_is(method, "GET") || slice_is(method, "HEAD");
    if (reads && !target->deployment.size && skip_segment(&rest, "models")) {
        target->model = slice_skip(rest, 1); /* a name may have slashes of its own */
        slice_take_suffix(&target->model, "/");
        return SERVICE_MODELS;
    }
    if (!skip_segment(&rest, "chat") || !skip_segment(&rest, "completions"))
        return SERVICE_RELAY;
    target->completion = take_segment(&rest);
    if (target->completion.size == 0)
        return slice_is(method, "POST") ? SERVICE_CHAT : SERVICE_OTHER_STORED;
    bool fetches = slice_is(method, "GET") || slice_is(method, "DELETE");
    return fetches && take_segment(&rest).size == 0 ? SERVICE_STORED : SERVICE_OTHER_STORED;
}

static enum service service_of(struct target *target, struct slice method, struct slice path) {
    if (is_only(path, "healthz"))
        return SERVICE_HEALTH;
    if (is_only(path, "readyz"))
        return SERVICE_READINESS;
    if (is_only(path, "metrics"))
        return SERVICE_METRICS;
    target->is_azure = skip_segment(&path, "openai");
    if (!skip_segment(&path, "v1") && target->is_azure && skip_segment(&path, "deployments"))
        target->deployment = take_segment(&path);
    while (slice_starts_with(path, "//"))
        path = slice_skip(path, 1);
    target->path = path;
    return api_service(target, method);
}

const char *target_parse(struct target *target, struct slice method, struct slice text) {
    *target = (struct target){.service = SERVICE_NONE, .query = text};
    struct slice path = slice_take_until(&target->query, '?');
    if (!slice_starts_with(path, "/"))
        return "it must be a path that starts with /";
    for (size_t at = 0; at < text.size; at++)
        if ((unsigned char)text.data[at] <= ' ' || text.data[at] == 0x7f || text.data[at] == '#')
            return "it holds a space, a control character or a fragment";
    if (has_dot_segment(path))
        return "its path has a . or .. segment";
    target->service = service_of(target, method, path);
    /* Part of a completion's id becomes a segment of the upstream's URL, so check that too. */
    if (slice_is(target->completion, COMPLETION_ID_PREFIX) ||
        has_dot_segment(stored_response_id(target->completion)))
        return "it names no completion";
    return NULL;
}
