#include "migrate/compare/sample.h"

#include <math.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "translate/reply_spec.h"
#include "json/write.h"

enum { MAX_TOOL_CALLS = 1024, MAX_MESSAGE_LEN = 2000, MAX_WAIT_SECONDS = 600 };

enum part { PART_CONTENT, PART_REFUSAL, PART_REASONING, PART_FINISH, PART_COUNT };

struct tool_call {
    int64_t index;
    struct buf name;
    struct buf arguments;
};

struct sample_choice {
    struct buf parts[PART_COUNT];
    VEC(struct tool_call) calls;
};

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
    sample->status = status;
    sample->retry_after = retry_after_of(headers);
    sample->is_stream = status == 200 && slice_contains_nocase(headers_get(headers, "content-type"),
                                                               "text/event-stream");
}

static void fail(struct sample *sample, struct slice message, struct slice code) {
    if (sample->failed)
        return;
    sample->failed = true;
    buf_set(&sample->message, message);
    buf_set(&sample->code, code);
}

/* Appends a string, or the text parts of an array, and returns whether that added anything. Escapes
 * are kept, so a surrogate pair that is split between chunks joins up again. */
static bool append(struct buf *text, const json *piece) {
    size_t before = text->size;
    buf_add(text, json_escaped(piece));
    JSON_EACH(part, piece)
        buf_add(text, json_escaped(json_get(part, "text")));
    return text->size > before;
}

static void replace(struct buf *text, const json *value) {
    if (json_escaped(value).size)
        buf_set(text, json_escaped(value));
}

static void read_call(struct sample_choice *choice, int64_t index, const json *function) {
    struct tool_call *call = NULL;
    VEC_EACH(known, &choice->calls)
        if (known->index == index)
            call = known;
    if (!call && choice->calls.count == MAX_TOOL_CALLS)
        return;
    if (!call) {
        VEC_PUSH(&choice->calls, (struct tool_call){.index = index});
        call = VEC_LAST(&choice->calls);
    }
    replace(&call->name, json_get(function, "name"));
    append(&call->arguments, json_get(function, "arguments"));
    append(&call->arguments, json_get(function, "input"));
}

/* Reads a message or a stream's delta, and returns whether it holds any output. */
static bool read_message(struct sample_choice *choice, const json *message, bool is_delta) {
    bool any = append(&choice->parts[PART_CONTENT], json_get(message, "content"));
    any |= append(&choice->parts[PART_REFUSAL], json_get(message, "refusal"));
    any |= append(&choice->parts[PART_REASONING], json_get(message, "reasoning_content")) ||
           append(&choice->parts[PART_REASONING], json_get(message, "reasoning"));
    JSON_EACH(call, json_get(message, "tool_calls")) {
        const json *function = json_get(call, "function");
        if (!json_is_set(function))
            function = json_get(call, "custom");
        /* Without an index, a name starts a call and anything else continues the last. */
        int64_t index = (int64_t)choice->calls.count;
        if (is_delta)
            index = json_int(json_get(call, "index"),
                             index - json_is_empty(json_get(function, "name")));
        read_call(choice, index, function);
        any = true;
    }
    if (json_is_empty(json_get(message, "function_call")))
        return any;
    read_call(choice, 0, json_get(message, "function_call"));
    return true;
}

static void put_tokens(struct buf *out, const char *key, const json *figure) {
    if (json_int(figure, -1) >= 0)
        json_put_int(out, key, json_int(figure, 0));
    else
        json_put_text(out, key, NULL);
}

static void read_usage(struct buf *out, const json *usage) {
    if (json_is_empty(usage))
        return;
    buf_set(out, S("{"));
    put_tokens(out, "prompt", json_get(usage, "prompt_tokens"));
    put_tokens(out, "completion", json_get(usage, "completion_tokens"));
    put_tokens(out, "cached", json_get(json_get(usage, "prompt_tokens_details"), "cached_tokens"));
    put_tokens(out, "reasoning",
               json_get(json_get(usage, "completion_tokens_details"), "reasoning_tokens"));
    json_close_object(out);
}

/* Reads a completion or a stream's chunk, and returns whether it holds any output. */
static bool read_completion(struct sample *sample, const json *root) {
    replace(&sample->id, json_get(root, "id"));
    replace(&sample->model, json_get(root, "model"));
    read_usage(&sample->usage, json_get(root, "usage"));
    bool any = false;
    int64_t position = 0;
    JSON_EACH(item, json_get(root, "choices")) {
        int64_t index = json_int(json_get(item, "index"), position++);
        if (index < 0 || index >= MAX_CHOICES)
            continue;
        while (sample->choices.count <= (size_t)index)
            VEC_PUSH(&sample->choices, (struct sample_choice){0});
        struct sample_choice *choice = &sample->choices.items[index];
        any |= read_message(choice, json_get(item, sample->is_stream ? "delta" : "message"),
                            sample->is_stream);
        replace(&choice->parts[PART_FINISH], json_get(item, "finish_reason"));
    }
    return any;
}

static void read_document(struct sample *sample, struct slice text, int64_t now) {
    struct arena arena = {0};
    const json *root = json_parse_within(&arena, text, SIZE_MAX, NULL);
    const json *error = json_get(root, "error");
    if (!json_is_empty(error) || sample->status / 100 != 2) {
        struct slice message = json_text(&arena, json_get(error, "message"));
        fail(sample, message.size ? message : text, json_text(&arena, json_get(error, "code")));
    } else if (json_kind(root) != JSON_OBJECT) {
        fail(sample, S("The reply is not a JSON object."), S("invalid_reply"));
    } else if (read_completion(sample, root) && sample->is_stream && !sample->first_output_at) {
        sample->first_output_at = now;
    }
    arena_free(&arena);
}

void sample_data(struct sample *sample, struct slice bytes, int64_t now) {
    if (!sample->is_stream) {
        buf_add(&sample->body, bytes);
        return;
    }
    for (struct sse_event event; sse_read(&sample->events, &bytes, &event);) {
        struct slice data = slice_trim(event.data);
        if (slice_is(data, "[DONE]"))
            sample->saw_done = true;
        else if (data.size && !slice_is(event.name, "ping"))
            read_document(sample, data, now);
    }
}

void sample_end(struct sample *sample, bool whole, int64_t now) {
    sample->ended_at = now;
    if (sample->is_stream)
        sample_data(sample, S("\n\n"), now); /* some servers leave out the last blank line */
    else if (whole)
        read_document(sample, buf_slice(&sample->body), now);
    VEC_EACH(choice, &sample->choices)
        whole &= !sample->is_stream || sample->saw_done || choice->parts[PART_FINISH].size;
    if (!whole)
        fail(sample, S("The reply was cut off."), S("incomplete_reply"));
    if (!sample->choices.count)
        fail(sample, S("The reply has no choices."), S("invalid_reply"));
}

void sample_note_outcome(struct sample *sample, const struct outcome *outcome) {
    sample->route = outcome->route;
    sample->chat_cause = outcome->chat_cause;
    sample->rejection_status = outcome->rejection_status;
    buf_set(&sample->rejection, buf_slice(&outcome->rejection_message));
    changes_write(&outcome->changes, &sample->changes);
}

bool sample_is_transient(const struct sample *sample) {
    struct slice code = buf_slice(&sample->code);
    if (!sample->failed || slice_is(code, "insufficient_quota") || slice_is(code, "invalid_reply"))
        return false;
    return sample->status == 200 || sample->status == 408 || sample->status == 429 ||
           (sample->status >= 500 && sample->status != 501);
}

struct writer {
    struct buf *out;
    const struct secrets *secrets;
    struct arena arena;
};

static void put_text(struct writer *writer, const char *key, const struct buf *escaped) {
    struct slice text = json_unescape(&writer->arena, buf_slice(escaped));
    json_put_string(writer->out, key, secrets_redact(writer->secrets, &writer->arena, text, false));
}

static void put_text_or_null(struct writer *writer, const char *key, const struct buf *escaped) {
    if (escaped->size)
        put_text(writer, key, escaped);
    else
        json_put_text(writer->out, key, NULL);
}

static void put_error_text(struct writer *writer, const char *key, const struct buf *text) {
    struct slice redacted = secrets_redact(writer->secrets, &writer->arena, buf_slice(text), true);
    json_put_string(writer->out, key, utf8_head(redacted, MAX_MESSAGE_LEN));
}

static void put_error(struct writer *writer, const struct sample *sample) {
    json_open_object(writer->out, "error");
    put_error_text(writer, "message", &sample->message);
    if (sample->code.size)
        put_error_text(writer, "code", &sample->code);
    else
        json_put_text(writer->out, "code", NULL);
    json_close_object(writer->out);
}

static void put_time(struct buf *out, const char *key, const struct sample *sample, int64_t at) {
    json_put_key(out, key);
    if (at)
        buf_printf(out, "%.1f", (double)(at - sample->started_at) / MILLISECOND);
    else
        buf_add_text(out, "null");
}

static void put_choice(struct writer *writer, const struct sample_choice *choice) {
    struct buf *out = writer->out;
    static const char *const names[PART_COUNT] = {"content", "refusal", "reasoning",
                                                  "finish_reason"};
    json_open_object(out, NULL);
    for (enum part part = 0; part < PART_COUNT; part++)
        put_text_or_null(writer, names[part], &choice->parts[part]);
    json_open_array(out, "tool_calls");
    VEC_EACH(call, &choice->calls) {
        json_open_object(out, NULL);
        put_text(writer, "name", &call->name);
        put_text(writer, "arguments", &call->arguments);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

void sample_write(const struct sample *sample, unsigned attempts, const struct secrets *secrets,
                  struct buf *out) {
    struct writer *writer = &(struct writer){.out = out, .secrets = secrets};
    json_open_object(out, NULL);
    json_put_bool(out, "ok", !sample->failed);
    json_put_int(out, "status", sample->status);
    if (sample->failed)
        put_error(writer, sample);
    else
        json_put_text(out, "error", NULL);
    json_put_bool(out, "stream", sample->is_stream);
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
        put_error_text(writer, "message", &sample->rejection);
        json_close_object(out);
    }
    json_put_string(out, "changes", buf_slice(&sample->changes));
    put_time(out, "first_token_ms", sample, sample->first_output_at);
    put_time(out, "total_ms", sample, sample->ended_at);
    put_text_or_null(writer, "id", &sample->id);
    put_text_or_null(writer, "model", &sample->model);
    json_put_raw(out, "usage", sample->usage.size ? buf_slice(&sample->usage) : S("null"));
    json_open_array(out, "choices");
    VEC_EACH(choice, &sample->choices)
        put_choice(writer, choice);
    json_close_array(out);
    json_close_object(out);
    arena_free(&writer->arena);
}

static int64_t recorded_time(const json *capture, const char *key) {
    return (int64_t)(fmin(fmax(json_number(json_get(capture, key), 0), 0), 1e9) * MILLISECOND);
}

void sample_write_recorded(const json *capture, struct slice model, const struct secrets *secrets,
                           struct buf *out) {
    const json *reply = json_get(capture, "reply");
    if (!json_is_set(reply) || !(json_is(json_get(capture, "side"), "old") ||
                                 json_equals_text(json_get(capture, "model"), model)))
        return;
    bool took_chat = json_is(json_get(capture, "route"), route_name(ROUTE_CHAT));
    struct sample sample = {.status = 200,
                            .is_recorded = true,
                            .route = took_chat ? ROUTE_CHAT : ROUTE_RESPONSES,
                            .first_output_at = recorded_time(capture, "first_token_ms")};
    sample_data(&sample, json_raw(reply), 0);
    sample_end(&sample, true, recorded_time(capture, "total_ms"));
    if (!sample.failed)
        sample_write(&sample, 0, secrets, out);
    sample_free(&sample);
}

void sample_free(struct sample *sample) {
    VEC_EACH(choice, &sample->choices) {
        for (enum part part = 0; part < PART_COUNT; part++)
            buf_free(&choice->parts[part]);
        VEC_EACH(call, &choice->calls) {
            buf_free(&call->name);
            buf_free(&call->arguments);
        }
        alloc_free(choice->calls.items);
    }
    alloc_free(sample->choices.items);
    sse_reader_free(&sample->events);
    buf_free(&sample->rejection);
    buf_free(&sample->changes);
    buf_free(&sample->body);
    buf_free(&sample->message);
    buf_free(&sample->code);
    buf_free(&sample->id);
    buf_free(&sample->model);
    buf_free(&sample->usage);
    *sample = (struct sample){0};
}
