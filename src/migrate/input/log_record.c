#include "migrate/input/log_record.h"

#include <ctype.h>

#include "base/buf.h"
#include "translate/request/fields.h"

enum { MAX_NAME_LEN = 100 };

/* Member names that describe a call already made: its result, time, cost or caller. A name matches
 * if it is in NAMES, or ends with one of ENDINGS. Servers' own request fields, such as request_id,
 * max_time, response_fields and min_tokens, must not match. */
/* clang-format off */
static const char *const NAMES[] = {
    "id", "output", "outputs", "result", "answer", "reply", "choices", "completion", "error",
    "exception", "success", "time", "date", "ts", "created", "level", "event", "url", "path",
    "method", "endpoint", "host", "hostname", "authorization", "call_type", "api_base", "base_url",
    "tokens", "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens", "total_tokens",
    "finish_reason", "span_id", "model_parameters", "litellm_params", NULL};
static const char *const ENDINGS[] = {
    "response", "response_body", "response_text", "status", "status_code", "timestamp", "datetime",
    "at", "start_time", "end_time", "request_time", "response_time", "latency", "latency_ms",
    "duration", "duration_ms", "elapsed", "elapsed_ms", "cost", "cost_usd", "spend", "ip",
    "ip_address", "addr", "user_agent", "api_key", "headers", NULL};
/* clang-format on */

/* Writes "startTime", "@start-time" and "Start.Time" as "start_time". */
static void add_snake_case(struct buf *out, struct slice name) {
    for (size_t at = 0; at < name.size; at++) {
        unsigned char c = (unsigned char)name.data[at];
        unsigned char before = at ? (unsigned char)name.data[at - 1] : 0;
        if (isalnum(c) && out->size && (!isalnum(before) || (isupper(c) && islower(before))))
            buf_add_char(out, '_');
        if (isalnum(c))
            buf_add_char(out, (char)tolower(c));
    }
}

static bool has_log_name(const json *member) {
    struct buf name = {0};
    add_snake_case(&name, slice_head(json_key(member), MAX_NAME_LEN));
    bool found = slice_is_among(buf_slice(&name), NAMES);
    for (struct slice rest = buf_slice(&name); rest.size && !found; slice_take_until(&rest, '_'))
        found = slice_is_among(rest, ENDINGS);
    buf_free(&name);
    return found;
}

/* Whether the value is a reply or its token counts, whatever the member is called. */
static bool holds_reply(const json *member) {
    return json_get(member, "choices") || json_get(member, "prompt_tokens") ||
           json_get(member, "input_tokens") || json_get(member, "total_tokens") ||
           json_is(json_get(member, "role"), "assistant");
}

const json *log_record_evidence(const json *object) {
    JSON_EACH(member, object)
        if (!field_mapping_find(json_key(member)) && (has_log_name(member) || holds_reply(member)))
            return member;
    return NULL;
}

static bool holds_text(const json *value) {
    JSON_EACH(child, value)
        if (holds_text(child))
            return true;
    return json_escaped(value).size > 0;
}

const json *unknown_text_member(const json *request) {
    JSON_EACH(member, request)
        if (!field_mapping_find(json_key(member)) && !slice_is(json_key(member), "ideal") &&
            holds_text(member))
            return member;
    return NULL;
}
