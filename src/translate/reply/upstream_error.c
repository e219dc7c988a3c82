#include "translate/reply/upstream_error.h"

#include <ctype.h>
#include <math.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "translate/reply/content_filter.h"
#include "json/write.h"

enum { MAX_EXCERPT_LEN = 500 };

static int status_of(struct slice code) {
    static const struct {
        const char *fragment;
        int status;
    } statuses[] = {
        {"rate_limit", 429},
        {"insufficient_quota", 429},
        {"too_many_requests", 429},
        {"slow_down", 429},
        {"credit_balance_exhausted", 429},
        {"spend_limit_exceeded", 429},
        {"usage_limit", 429},
        {"overloaded", 503},
        {"_unavailable", 503},
        {"payment_required", 402},
        {"permission_denied", 403},
        {"payload_too_large", 413},
        {"model_not_found", 404},
        {"invalid_api_key", 401},
        {"authentication", 401},
        {"server_error", 500},
        {"timeout", 500},
        {"invalid_", 400},
        {"image", 400},
        {"_policy", 400},
        {"content_filter", 400},
        {"context_length_exceeded", 400},
        {"tokens_exceeded", 400},
        {"token_limit_exceeded", 400},
        {"string_too_long", 400},
        {"data_residency_mismatch", 400},
    };
    for (size_t at = 0; at < COUNT_OF(statuses); at++)
        if (slice_contains(code, statuses[at].fragment))
            return statuses[at].status;
    return 0;
}

/* Some servers give a number for a code, or an object for a message. */
static void set_text(struct buf *field, const json *value) {
    struct arena arena = {0};
    if (json_kind(value) == JSON_STRING)
        buf_set(field, json_text(&arena, value));
    else if (json_is_set(value))
        json_put_compact(field, NULL, value);
    arena_free(&arena);
}

/* Copies the error object's non-standard members to `error->extras`. Azure's filter results go in
 * `innererror`, as on Chat. */
static void read_extras(const json *holder, const json *fields, struct api_error *error) {
    static const char *const replaced[] = {"innererror", "message", "type", "param", "code", NULL};
    if (slice_is(buf_slice(&error->code), "ContentFiltered"))
        buf_set(&error->code, S("content_filter"));
    bool has_results = slice_is(buf_slice(&error->code), "content_filter") &&
                       (content_filter_put_inner_error(&error->extras, fields) ||
                        content_filter_put_inner_error(&error->extras, holder));
    if (fields != holder)
        json_put_members_except(&error->extras, fields, has_results ? replaced : replaced + 1);
}

/* OpenRouter uses only a few error codes, and gives the real one in `error_type`, a sibling of the
 * error object. On its Chat endpoint, `error_type` is inside the error's `metadata`. */
static void read_error_type(const json *holder, const json *fields, struct api_error *error) {
    const json *error_type = json_get(holder, "error_type");
    if (json_kind(error_type) != JSON_STRING)
        return;
    if (status_of(json_escaped(error_type)) && json_kind(json_get(fields, "code")) != JSON_NUMBER)
        set_text(&error->code, error_type);
    if (fields == holder || !json_get(fields, "metadata")) {
        json_open_object(&error->extras, "metadata");
        json_put_value(&error->extras, "error_type", error_type);
        json_close_object(&error->extras);
    }
}

static void read_fields(const json *holder, struct api_error *error) {
    const json *inner = json_get(holder, "error");
    const json *fields = json_kind(inner) == JSON_OBJECT ? inner : holder;
    const json *message = json_get(fields, "message");
    if (!json_is_set(message))
        message = fields == holder && json_is_set(inner) ? inner : json_get(fields, "detail");
    set_text(&error->message, message);
    set_text(&error->code, json_get(fields, "code"));
    set_text(&error->param, json_get(fields, "param"));
    const json *type = json_get(fields, "type");
    /* These two values of `type` are the type of the event, not of the error. */
    if (!json_is(type, "error") && !json_is(type, "response.error"))
        set_text(&error->type, type);
    read_extras(holder, fields, error);
    read_error_type(holder, fields, error);
    /* Applications recognise a context overflow by Chat's wording, so add that wording. */
    if (slice_is(buf_slice(&error->code), "context_length_exceeded") && error->message.size &&
        !slice_contains(buf_slice(&error->message), "maximum context length"))
        buf_add_text(&error->message, " (This model's maximum context length is exceeded.)");
}

static bool may_be_in_key(char c) {
    return isgraph((unsigned char)c) && !strchr("<>\"'", c);
}

/* An error page may contain the request's API key, which is redacted later. Redaction would not
 * recognise half a key, so the excerpt never ends inside a word. */
static struct slice excerpt_of(struct slice body) {
    struct slice excerpt = utf8_head(body, MAX_EXCERPT_LEN);
    while (excerpt.size && excerpt.size < body.size && may_be_in_key(body.data[excerpt.size]) &&
           may_be_in_key(body.data[excerpt.size - 1]))
        excerpt.size--;
    return excerpt;
}

void upstream_error_from_http(int status, struct slice body, struct api_error *error) {
    api_error_free(error);
    struct arena arena = {0};
    const json *root = json_parse(&arena, body, NULL);
    read_fields(json_kind(root) == JSON_ARRAY ? json_first(root) : root, error);
    arena_free(&arena);
    error->status = status >= 400 && status <= 599 ? status : 502;
    if (error->message.size == 0) {
        struct slice excerpt = excerpt_of(slice_trim(body));
        buf_printf(&error->message, "The upstream answered with HTTP status %d%s%s%.*s", status,
                   status / 100 == 3 ? ", a redirect, which is not followed" : "",
                   excerpt.size ? ": " : ".", SLICE_ARGS(excerpt));
    }
    /* Responses says 400 for an unknown model; Chat says 404, and names no field. */
    if (slice_is(buf_slice(&error->code), "model_not_found") && error->status == 400) {
        error->status = 404;
        buf_clear(&error->param);
    }
}

void upstream_error_from_json(const json *holder, struct api_error *error) {
    api_error_free(error);
    read_fields(holder, error);
    uint64_t number = 0;
    bool is_status =
        slice_to_uint(buf_slice(&error->code), &number) && number >= 400 && number <= 599;
    error->status = is_status ? (int)number : status_of(buf_slice(&error->code));
    if (!error->status)
        error->status = status_of(buf_slice(&error->type));
    if (!error->status)
        error->status = 500;
    if (error->message.size == 0)
        buf_add_text(&error->message, "The upstream reported a failure, and no cause.");
}

/* The JSON error that a gateway has put into its message, or nothing. */
static struct slice error_in_message(struct slice message, struct arena *arena) {
    const char *start = message.size ? memchr(message.data, '{', message.size) : NULL;
    const char *end = start ? memrchr(message.data, '}', message.size) : NULL;
    struct slice object =
        end && end > start ? (struct slice){start, (size_t)(end + 1 - start)} : S("");
    return json_is_set(json_get(json_parse(arena, object, NULL), "error")) ? object : S("");
}

bool upstream_error_unwrap(const struct api_error *error, struct api_error *wrapped) {
    struct buf extras = {0};
    struct buf raw = {0};
    struct arena arena = {0};
    buf_printf(&extras, "{%.*s}", SLICE_ARGS(buf_slice(&error->extras)));
    const json *root = json_parse(&arena, buf_slice(&extras), NULL);
    set_text(&raw, json_get(json_get(root, "metadata"), "raw"));
    if (raw.size == 0)
        buf_set(&raw, error_in_message(buf_slice(&error->message), &arena));
    bool is_wrapped = raw.size > 0;
    if (is_wrapped)
        upstream_error_from_http(error->status, buf_slice(&raw), wrapped);
    arena_free(&arena);
    buf_free(&raw);
    buf_free(&extras);
    return is_wrapped;
}

int64_t upstream_error_retry_delay(const struct api_error *error) {
    static const char lead[] = "try again in ";
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {" second", 1}, {"m", 60}, {"h", 3600}};
    enum { MOST_SECONDS = 7 * 24 * 3600 };
    char *message = slice_dup(buf_slice(&error->message));
    char *at = strcasestr(message, lead);
    double seconds = 0;
    for (at = at ? at + strlen(lead) : NULL; at && isdigit((unsigned char)*at);) {
        double amount = strtod(at, &at);
        size_t unit = 0;
        while (unit < COUNT_OF(units) && !slice_starts_with(slice_of(at), units[unit].name))
            unit++;
        seconds += unit < COUNT_OF(units) ? amount * units[unit].seconds : 0;
        at = unit < COUNT_OF(units) ? at + strlen(units[unit].name) : NULL;
    }
    alloc_free(message);
    return (int64_t)ceil(fmin(seconds, MOST_SECONDS));
}
