#include "translate/reply/reader.h"

#include "base/utf8.h"
#include "translate/reply/content_filter.h"
#include "translate/reply/final_output.h"
#include "translate/reply/upstream_error.h"

/* A reply may have far more JSON values than a request: logprobs add about 200 for each token. */
enum { MAX_REPLY_VALUES = 8 * JSON_MAX_VALUES };

enum action { START, ITEM_ADDED, PART_ADDED, DELTA, PART_DONE, ANNOTATION, ITEM_DONE, END, FAIL };

/* The events that affect the reply, most frequent first. */
static const struct event_type {
    struct slice name;
    enum action action;
    enum channel channel;
} event_types[] = {
    {SLICE_INIT("response.output_text.delta"), DELTA, CHANNEL_TEXT},
    {SLICE_INIT("response.function_call_arguments.delta"), DELTA, CHANNEL_ARGUMENTS},
    {SLICE_INIT("response.reasoning_summary_text.delta"), DELTA, CHANNEL_SUMMARY},
    {SLICE_INIT("response.reasoning_text.delta"), DELTA, CHANNEL_REASONING},
    {SLICE_INIT("response.reasoning.delta"), DELTA, CHANNEL_REASONING},
    {SLICE_INIT("response.custom_tool_call_input.delta"), DELTA, CHANNEL_ARGUMENTS},
    {SLICE_INIT("response.refusal.delta"), DELTA, CHANNEL_REFUSAL},
    {SLICE_INIT("response.output_item.added"), ITEM_ADDED, 0},
    {SLICE_INIT("response.output_item.done"), ITEM_DONE, 0},
    {SLICE_INIT("response.content_part.added"), PART_ADDED, 0},
    {SLICE_INIT("response.output_text.done"), PART_DONE, CHANNEL_TEXT},
    {SLICE_INIT("response.function_call_arguments.done"), PART_DONE, CHANNEL_ARGUMENTS},
    {SLICE_INIT("response.reasoning_summary_text.done"), PART_DONE, CHANNEL_SUMMARY},
    {SLICE_INIT("response.reasoning_text.done"), PART_DONE, CHANNEL_REASONING},
    {SLICE_INIT("response.custom_tool_call_input.done"), PART_DONE, CHANNEL_ARGUMENTS},
    {SLICE_INIT("response.refusal.done"), PART_DONE, CHANNEL_REFUSAL},
    {SLICE_INIT("response.output_text.annotation.added"), ANNOTATION, 0},
    {SLICE_INIT("response.created"), START, 0},
    {SLICE_INIT("response.in_progress"), START, 0},
    {SLICE_INIT("response.completed"), END, 0},
    {SLICE_INIT("response.incomplete"), END, 0},
    {SLICE_INIT("response.failed"), END, 0},
    {SLICE_INIT("response.cancelled"), END, 0},
    {SLICE_INIT("response.done"), END, 0},
    {SLICE_INIT("response.error"), FAIL, 0},
    {SLICE_INIT("error"), FAIL, 0},
};

static const struct event_type *find_event_type(struct slice name) {
    for (size_t at = 0; at < COUNT_OF(event_types); at++)
        if (slice_equal(name, event_types[at].name))
            return &event_types[at];
    return NULL;
}

/* Estimates the bytes that are copied while a large event or object is read, beyond the one copy
 * that reply_memory_needed() allows for. Text is copied to decode it, to search for stop sequences,
 * to check its format, and to assemble an event. Items other than the answer are also copied, to be
 * held back or recorded. */
static size_t bytes_to_copy(const struct reader *reader, const json *value) {
    enum { LARGE = 256 * 1024 };
    const struct reply_spec *spec = reader->items.context.spec;
    struct slice text = json_raw(value);
    if (text.size < LARGE)
        return 0;
    size_t copies = (size_t)(memchr(text.data, '\\', text.size) != NULL) + (spec->stop_count > 0) +
                    spec->json_format + (reader->form == BODY_EVENTS ? 2 : 0);
    size_t bytes = copies * text.size;
    JSON_EACH(item, json_get(value, "output"))
        if (!json_is(json_get(item, "type"), "message") ||
            json_is(json_get(item, "phase"), "commentary"))
            bytes += 2 * json_raw(item).size;
    return bytes;
}

static const json *parse(struct reader *reader, struct slice text, struct api_error *error) {
    struct json_error parse_error;
    const json *value = json_parse_claiming(&reader->scratch, text, MAX_REPLY_VALUES,
                                            &reader->memory, &parse_error);
    if (!value && strcmp(parse_error.cause, JSON_OVER_BUDGET) == 0)
        over_budget_error(error, &reader->memory, json_memory_needed(text));
    else if (!value)
        api_error_set(error, 502, "invalid_upstream_reply",
                      "The upstream's reply cannot be read as JSON: %s at byte %zu.",
                      parse_error.cause, parse_error.offset);
    size_t copies = value ? bytes_to_copy(reader, value) : 0;
    if (!copies || claim_try(&reader->memory, reader->memory.size + copies))
        return value;
    over_budget_error(error, &reader->memory, json_memory_needed(text) + copies);
    return NULL;
}

static enum finish finish_of(const struct reader *reader, const json *response,
                             struct slice status) {
    int64_t limit = reader->items.context.spec->limit_sent;
    if (slice_is(status, "incomplete")) {
        const json *reason = json_get(json_get(response, "incomplete_details"), "reason");
        return json_is(reason, "content_filter") ? FINISH_CONTENT_FILTER : FINISH_LENGTH;
    }
    /* llama.cpp and Ollama say "completed" even at the limit. */
    if (limit && json_int(json_get(json_get(response, "usage"), "output_tokens"), 0) == limit)
        return FINISH_LENGTH;
    if (reader->items.calls == 0)
        return FINISH_STOP;
    return reader->items.context.spec->legacy_functions ? FINISH_FUNCTION_CALL : FINISH_TOOL_CALLS;
}

static void pass_response(struct reader *reader, const json *response) {
    turn_pass(&reader->stage, &(struct turn_event){.kind = TURN_RESPONSE, .source = response});
}

static bool fail_as_contradicted(struct api_error *error) {
    return api_error_set(error, 502, "upstream_inconsistent",
                         "The text that the upstream streamed differs from its final output.");
}

bool reader_is_contradicted(const struct reader *reader, struct api_error *error) {
    return items_agreement(&reader->items) == DISAGREES && !fail_as_contradicted(error);
}

static void start_items(struct reader *reader, const struct reply_spec *spec) {
    reader->items = (struct items){.context = {.spec = spec,
                                               .stage = &reader->stage,
                                               .scratch = &reader->scratch,
                                               .was_cut = reader->owner.was_cut}};
}

/* Whether to read the turn again, this time from its complete items. That is needed if the deltas
 * were wrong, or were cut at a token limit that the answer did not really exceed. It is possible
 * only if the client has not asked for a stream, and so has been sent nothing yet. */
static bool should_read_again(const struct reader *reader, const json *response) {
    const struct reply_spec *spec = reader->items.context.spec;
    if (spec->stream || reader->form != BODY_EVENTS)
        return false;
    struct usage usage = usage_of(json_get(response, "usage"));
    int64_t most_visible = usage.completion - MAX(usage.reasoning, 0);
    bool was_cut_needlessly =
        *reader->owner.was_cut && most_visible > 0 && most_visible <= spec->token_limit;
    return (was_cut_needlessly || items_agreement(&reader->items) != AGREES) &&
           items_whole_source(&reader->items) != NEVER_WHOLE;
}

static bool read_again(struct reader *reader, const json *response, struct api_error *error) {
    const json *output = json_get(response, "output");
    if (items_whole_source(&reader->items) == WHOLE_IN_DONE_EVENT) {
        struct buf done = {0};
        items_put_done(&reader->items, &done);
        output = parse(reader, arena_take(&reader->scratch, &done), error);
    }
    if (!output)
        return false;
    items_free(&reader->items);
    start_items(reader, reader->items.context.spec);
    reader->owner.restart(reader);
    pass_response(reader, response);
    final_output_read(&reader->items, output);
    return true;
}

/* Whether the output is empty although tokens were billed for it. One token is normal for an empty
 * answer, and more are possible if the server removed a stop sequence. */
static bool has_lost_output(const struct reader *reader, const json *response) {
    return reader->items.list.all.count == 0 && reader->items.context.spec->stop_count == 0 &&
           usage_of(json_get(response, "usage")).completion > 1;
}

/* `implied` is the status to assume if the response states none. */
static bool read_response(struct reader *reader, const json *response, struct slice implied,
                          struct api_error *error) {
    struct slice status = json_escaped(json_get(response, "status"));
    const json *output = json_get(response, "output");
    if (status.size == 0)
        status = implied;
    if (slice_is(status, "failed") || !json_is_empty(json_get(response, "error"))) {
        upstream_error_from_json(response, error);
        return false;
    }
    if (status.size == 0 || (json_is_set(output) && json_kind(output) != JSON_ARRAY))
        return api_error_set(error, 502, "invalid_upstream_reply",
                             "The upstream's reply is not a Responses API response.");
    if (!slice_is(status, "completed") && !slice_is(status, "incomplete"))
        return api_error_set(error, 502, "invalid_upstream_reply",
                             "The upstream's response is not finished: its status is '%.*s'.",
                             SLICE_ARGS(utf8_head(status, 40)));
    envelope_read_end(reader->envelope, response);
    content_filter_put_results(&reader->filter_results, response, "completion");
    pass_response(reader, response);
    final_output_read(&reader->items, output);
    if (reader->items.inexpressible)
        return api_error_set(error, 502, "unsupported_output",
                             "The model answered with a %s, which Chat Completions cannot express.",
                             reader->items.inexpressible);
    if (should_read_again(reader, response) && !read_again(reader, response, error))
        return false;
    struct turn_event end = {.kind = TURN_END, .finish = finish_of(reader, response, status)};
    if (end.finish == FINISH_STOP && has_lost_output(reader, response))
        return api_error_set(error, 502, "invalid_upstream_reply",
                             "The upstream billed output tokens, but its response has no output.");
    /* A content filter may withdraw text that was already streamed. The finish reason tells the
     * client so, and no error is needed. */
    bool was_filtered = end.finish == FINISH_CONTENT_FILTER && !*reader->owner.was_cut;
    if (!was_filtered && reader_is_contradicted(reader, error))
        return false;
    reader->finished = true;
    turn_pass(&reader->stage, &end);
    return true;
}

static bool handle_event(struct reader *reader, const struct event_type *type, const json *event,
                         struct api_error *error) {
    struct items *items = &reader->items;
    struct item *item = NULL;
    switch (type->action) {
    case START:
        envelope_read_start(reader->envelope, json_get(event, "response"));
        pass_response(reader, json_get(event, "response"));
        break;
    case ITEM_ADDED:
        items_added(items, event);
        break;
    case PART_ADDED:
        items_part_added(items, event);
        break;
    case DELTA:
        if ((item = items_find_for_channel(items, event, type->channel)))
            channel_delta(&items->context, item, type->channel, event);
        break;
    case PART_DONE:
        if ((item = items_find_for_channel(items, event, type->channel)))
            channel_done(&items->context, item, type->channel, event);
        break;
    case ANNOTATION:
        channel_annotation(&items->context, items_find_for_channel(items, event, CHANNEL_TEXT),
                           event);
        break;
    case ITEM_DONE:
        /* A client may run a tool call as soon as the next call begins. So if the `done` event
         * contradicts the streamed call, the stream must fail now, not at its end. */
        item = items_done(items, event);
        if (items->context.spec->stream && item->kind == ITEM_CALL &&
            item_agreement(item) == DISAGREES)
            return fail_as_contradicted(error);
        break;
    case END:
        return read_response(reader, json_get(event, "response"),
                             slice_skip(type->name, strlen("response.")), error);
    case FAIL:
        upstream_error_from_json(event, error);
        return false;
    }
    return true;
}

static void drop_parsed(struct reader *reader) {
    arena_free(&reader->scratch);
    claim_set(&reader->memory, 0);
}

/* Whether an event's name alone shows that parsing it would gain nothing. */
static bool can_skip(const struct reader *reader, struct sse_event event,
                     const struct event_type *type) {
    if (type)
        return type->action == START && reader->envelope->id.size && reader->envelope->model.size;
    return (event.name.size && !slice_is(event.name, "message")) || event.data.size == 0 ||
           slice_is(event.data, "[DONE]");
}

/* Notes any gap in sequence_number. This matters only if a filter may cut the answer, since the
 * stream may then be closed before the final output can confirm the text. */
static void note_number(struct reader *reader, const json *event) {
    const struct reply_spec *spec = reader->items.context.spec;
    if ((!spec->stop_count && !spec->token_limit) || *reader->owner.was_cut)
        return;
    int64_t number = json_int(json_get(event, "sequence_number"), -1);
    if (number < 0)
        return;
    if (reader->last_numbered)
        reader->may_be_damaged |=
            number - reader->last_number != reader->events - reader->last_numbered;
    reader->last_number = number;
    reader->last_numbered = reader->events;
}

static bool read_event(struct reader *reader, struct sse_event event, struct api_error *error) {
    const struct event_type *type = find_event_type(event.name);
    reader->events++;
    if (can_skip(reader, event, type))
        return true;
    const json *value = parse(reader, event.data, error);
    if (value && !type)
        type = find_event_type(json_text(&reader->scratch, json_get(value, "type")));
    if (value && !type && json_is_set(json_get(value, "error")) && !json_get(value, "type"))
        type = find_event_type(S("error"));
    note_number(reader, value);
    bool ok = value && (!type || handle_event(reader, type, value, error));
    drop_parsed(reader);
    return ok;
}

void reader_init(struct reader *reader, const struct reply_spec *spec, struct envelope *envelope,
                 struct reader_owner owner) {
    reader->owner = owner;
    reader->envelope = envelope;
    start_items(reader, spec);
}

bool reader_feed(struct reader *reader, struct slice *bytes, struct api_error *error) {
    if (reader->form == BODY_UNDECIDED)
        reader->form = body_form_of(bytes);
    if (reader->form == BODY_OBJECT) {
        buf_add(&reader->object, *bytes);
        *bytes = S("");
        return true;
    }
    struct sse_event event;
    return !sse_read(&reader->sse, bytes, &event) || read_event(reader, event, error);
}

static bool read_object(struct reader *reader, struct api_error *error) {
    const json *response = parse(reader, buf_slice(&reader->object), error);
    struct slice implied = json_get(response, "output") ? S("completed") : S("");
    bool ok = response && read_response(reader, response, implied, error);
    drop_parsed(reader);
    buf_free(&reader->object);
    return ok;
}

bool reader_end(struct reader *reader, struct api_error *error) {
    if (reader->finished)
        return true;
    if (reader->form == BODY_OBJECT)
        return read_object(reader, error);
    /* Accept a last event that lacks only its blank line. A truncated one will fail to parse. */
    struct slice ending = S("\n\n");
    if (!reader_feed(reader, &ending, error) &&
        !slice_is(buf_slice(&error->code), "invalid_upstream_reply"))
        return false;
    if (!reader->events)
        return api_error_set(error, 502, "invalid_upstream_reply",
                             "The upstream's reply is neither a JSON object nor an event stream.");
    return reader->finished ||
           api_error_set(error, 502, "upstream_interrupted",
                         "The upstream's stream ended before the response was finished.");
}

size_t reader_held(const struct reader *reader) {
    return reader->object.size + sse_pending(&reader->sse) + items_held(&reader->items);
}

void reader_free(struct reader *reader) {
    buf_free(&reader->object);
    sse_reader_free(&reader->sse);
    arena_free(&reader->scratch);
    buf_free(&reader->filter_results);
    items_free(&reader->items);
}
