#include "migrate/compare/sample.h"

#include <math.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "migrate/compare/reply.h"
#include "json/write.h"

enum { MAX_MESSAGE_LEN = 2000, MAX_WAIT_SECONDS = 600 };

static int64_t retry_after_of(const struct headers *headers) {
    const char *milliseconds = headers_get(headers, "retry-after-ms").data;
    const char *after = headers_get(headers, "retry-after").data;
    double seconds = milliseconds ? strtod(milliseconds, NULL) / 1000 : 0;
    struct tm date = {0};
    if (after && !(seconds > 0))
        seconds = strptime(after, "%a, %d %b %Y %H:%M:%S GMT", &date)
                      ? difftime(timegm(&date), time(NULL))
                      : strtod(after, NULL);
    return (int64_t)(fmin(fmax(seconds, 0), MAX_WAIT_SECONDS) * SECOND);
}

void sample_head(struct sample *sample, int status, const struct headers *headers) {
    completion_head(&sample->completion, status, headers);
    sample->retry_after = retry_after_of(headers);
}

void sample_end(struct sample *sample, bool whole, int64_t now) {
    struct completion *completion = &sample->completion;
    if (!completion_end(completion, whole) && !sample_has_failed(sample))
        api_error_set(&completion->error, 502, "incomplete_reply", "The reply was cut off.");
    sample->root = completion_parse(completion, &sample->arena);
    sample->ended_at = now;
}

void sample_note_outcome(struct sample *sample, const struct outcome *outcome) {
    sample->first_output_at = outcome->first_output_at;
    sample->route = outcome->route;
    sample->chat_cause = outcome->chat_cause;
    sample->rejection_status = outcome->rejection_status;
    buf_set(&sample->rejection, buf_slice(&outcome->rejection_message));
    changes_write(&outcome->changes, &sample->changes);
}

bool sample_is_transient(const struct sample *sample) {
    static const char *const lasting[] = {"insufficient_quota", "invalid_reply",
                                          "response_format_ignored", NULL};
    int status = sample->completion.status;
    return sample_has_failed(sample) &&
           !slice_is_among(buf_slice(&sample->completion.error.code), lasting) &&
           (status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501));
}

struct reply_writer {
    struct buf *out;
    const struct secrets *secrets;
    struct arena arena;
};

static void put_text(struct reply_writer *writer, const char *key, struct slice text) {
    json_put_string(writer->out, key, secrets_redact(writer->secrets, &writer->arena, text, false));
}

/* The value is a string or a list of text parts. */
static void put_text_or_null(struct reply_writer *writer, const char *key, const json *value) {
    struct buf text = {0};
    add_text_of(&text, &writer->arena, value);
    json_put_string_or_null(
        writer->out, key, secrets_redact(writer->secrets, &writer->arena, buf_slice(&text), false));
    buf_free(&text);
}

static void put_error_text(struct buf *out, const struct secrets *secrets, const char *key,
                           const struct buf *text) {
    struct arena arena = {0};
    struct slice redacted = secrets_redact(secrets, &arena, buf_slice(text), true);
    json_put_string_or_null(out, key, utf8_head(redacted, MAX_MESSAGE_LEN));
    arena_free(&arena);
}

void put_error(struct buf *out, const struct secrets *secrets, const struct api_error *error) {
    if (!error->status) {
        json_put_text(out, "error", NULL);
        return;
    }
    json_open_object(out, "error");
    put_error_text(out, secrets, "message", &error->message);
    put_error_text(out, secrets, "code", &error->code);
    json_close_object(out);
}

void put_milliseconds(struct buf *out, const char *key, int64_t from, int64_t to) {
    json_put_key(out, key);
    if (to)
        buf_printf(out, "%.1f", (double)(to - from) / MILLISECOND);
    else
        buf_add_text(out, "null");
}

static void put_tokens(struct buf *out, const char *key, const json *figure) {
    if (json_int(figure, -1) >= 0)
        json_put_int(out, key, json_int(figure, 0));
    else
        json_put_text(out, key, NULL);
}

static void put_usage(struct buf *out, const json *usage) {
    if (json_is_empty(usage)) {
        json_put_text(out, "usage", NULL);
        return;
    }
    json_open_object(out, "usage");
    put_tokens(out, "prompt", json_get(usage, "prompt_tokens"));
    put_tokens(out, "completion", json_get(usage, "completion_tokens"));
    put_tokens(out, "cached", json_get(json_get(usage, "prompt_tokens_details"), "cached_tokens"));
    put_tokens(out, "reasoning",
               json_get(json_get(usage, "completion_tokens_details"), "reasoning_tokens"));
    json_close_object(out);
}

static const json *either(const json *object, const char *key, const char *other_key) {
    return json_get(object, json_is_empty(json_get(object, key)) ? other_key : key);
}

static void put_call(struct reply_writer *writer, const json *function) {
    json_open_object(writer->out, NULL);
    put_text(writer, "name", json_text(&writer->arena, json_get(function, "name")));
    put_text(writer, "arguments",
             json_text(&writer->arena, either(function, "arguments", "input")));
    json_close_object(writer->out);
}

static void put_choice(struct reply_writer *writer, const json *choice) {
    const json *message = json_get(choice, "message");
    json_open_object(writer->out, NULL);
    put_text_or_null(writer, "content", json_get(message, "content"));
    put_text_or_null(writer, "refusal", json_get(message, "refusal"));
    put_text_or_null(writer, "reasoning", either(message, "reasoning_content", "reasoning"));
    put_text_or_null(writer, "finish_reason", json_get(choice, "finish_reason"));
    json_open_array(writer->out, "tool_calls");
    JSON_EACH(call, json_get(message, "tool_calls"))
        put_call(writer, either(call, "function", "custom"));
    if (!json_is_empty(json_get(message, "function_call")))
        put_call(writer, json_get(message, "function_call"));
    buf_add_text(writer->out, "]}");
}

void sample_write(const struct sample *sample, unsigned attempts, const struct secrets *secrets,
                  struct buf *out) {
    struct reply_writer *writer = &(struct reply_writer){.out = out, .secrets = secrets};
    bool is_stream = sample->completion.form == BODY_EVENTS;
    json_open_object(out, NULL);
    json_put_bool(out, "ok", !sample_has_failed(sample));
    json_put_int(out, "status", sample->completion.status);
    put_error(out, secrets, &sample->completion.error);
    json_put_bool(out, "stream", is_stream);
    json_put_int(out, "attempts", attempts);
    if (sample->is_recorded)
        json_put_bool(out, "recorded", true);
    json_put_int(out, "rate_limited", sample->rate_limited);
    json_put_text(out, "route", route_name(sample->route));
    json_put_text(out, "chat_cause",
                  sample->chat_cause > CHAT_CAUSE_RULE ? chat_cause_name(sample->chat_cause)
                                                       : NULL);
    if (sample->rejection_status) {
        json_open_object(out, "rejection");
        json_put_int(out, "status", sample->rejection_status);
        put_error_text(out, secrets, "message", &sample->rejection);
        json_close_object(out);
    }
    json_put_string(out, "changes", buf_slice(&sample->changes));
    put_milliseconds(out, "first_token_ms", sample->started_at,
                     is_stream || sample->is_recorded ? sample->first_output_at : 0);
    put_milliseconds(out, "total_ms", sample->started_at, sample->ended_at);
    put_text_or_null(writer, "id", json_get(sample->root, "id"));
    put_text_or_null(writer, "model", json_get(sample->root, "model"));
    put_usage(out, json_get(sample->root, "usage"));
    json_open_array(out, "choices");
    JSON_EACH(choice, json_get(sample->root, "choices"))
        put_choice(writer, choice);
    json_close_array(out);
    json_close_object(out);
    arena_free(&writer->arena);
}

static int64_t recorded_time(const json *capture, const char *key) {
    return (int64_t)(fmin(fmax(json_number(json_get(capture, key), 0), 0), 1e9) * MILLISECOND);
}

void sample_write_recorded(const json *capture, const struct secrets *secrets, struct buf *out) {
    bool took_chat = json_is(json_get(capture, "route"), route_name(ROUTE_CHAT));
    struct sample sample = {.is_recorded = true,
                            .completion.status = 200,
                            .route = took_chat ? ROUTE_CHAT : ROUTE_RESPONSES,
                            .first_output_at = recorded_time(capture, "first_token_ms")};
    completion_feed(&sample.completion, json_raw(json_get(capture, "reply")));
    sample_end(&sample, true, recorded_time(capture, "total_ms"));
    if (!sample_has_failed(&sample))
        sample_write(&sample, 0, secrets, out);
    sample_free(&sample);
}

void sample_free(struct sample *sample) {
    completion_free(&sample->completion);
    arena_free(&sample->arena);
    buf_free(&sample->rejection);
    buf_free(&sample->changes);
    *sample = (struct sample){0};
}
