/* A completion as a stream of chunks. */
#include "translate/reply/writer.h"
#include "json/write.h"

enum { USUAL_CHUNK_SIZE = 500 };

/* Writes the start of a chunk, up to the opening bracket of `choices`. */
static struct buf *open_chunk(struct completion *completion) {
    struct buf *out = &completion->out;
    if (completion->chunk_start.size == 0) {
        buf_add_text(&completion->chunk_start, "data: {");
        envelope_put_identity(&completion->envelope, "chat.completion.chunk", completion->spec,
                              completion->now, &completion->chunk_start);
    }
    buf_reserve(out, USUAL_CHUNK_SIZE);
    buf_add(out, buf_slice(&completion->chunk_start));
    if (completion->envelope.service_tier) /* unknown until a response ends */
        json_put_text(out, "service_tier", completion->envelope.service_tier);
    buf_add_text(out, ",\"choices\":[");
    return out;
}

static struct buf *open_delta(struct choice_writer *choice) {
    struct buf *out = open_chunk(choice->completion);
    buf_add_text(out, "{\"index\":");
    buf_add_int(out, (int64_t)choice->index);
    buf_add_text(out, ",\"delta\":{");
    if (choice->index == choice->completion->opened) {
        buf_add_text(out, "\"role\":\"assistant\"");
        choice->completion->opened++;
    }
    return out;
}

struct chunk_end {
    bool logprobs;
    bool finishes;
    struct slice padding;
};

static void close_delta(struct choice_writer *choice, struct chunk_end end) {
    struct buf *out = &choice->completion->out;
    json_close_object(out);
    put_logprobs(choice, end.logprobs, out);
    if (end.finishes)
        put_finish(choice, out);
    else
        buf_add_text(out, ",\"finish_reason\":null");
    buf_add_text(out, "}]");
    if (end.finishes && choice->index == 0)
        envelope_put_prompt_filter_results(&choice->completion->envelope, out);
    if (choice->completion->spec->include_usage)
        buf_add_text(out, ",\"usage\":null");
    if (end.padding.size)
        json_put_escaped(out, "obfuscation", end.padding);
    buf_add_text(out, "}\n\n");
}

/* OpenAI's first chunk has the role, and an empty string in `content` or `refusal`, whichever the
 * turn begins with. If that is not known yet, `content` is left out, since both other choices do
 * harm. Old applications concatenate each delta's content and fail on a null. SDKs would keep an
 * empty string as the content of a message that has only tool calls. */
static void put_role_chunk(struct choice_writer *choice, enum turn_kind first) {
    struct buf *out = open_delta(choice);
    if (first == TURN_TEXT || first == TURN_REFUSAL)
        json_put_text(out, "content", first == TURN_TEXT ? "" : NULL);
    json_put_text(out, "refusal", first == TURN_REFUSAL ? "" : NULL);
    close_delta(choice, (struct chunk_end){0});
}

/* Whether the choice still needs its first chunk. Also writes the first chunk of every earlier
 * choice that lacks one, since the Python SDK fails on choices that begin out of order. */
static bool needs_role_chunk(const struct choice_writer *choice) {
    struct completion *completion = choice->completion;
    while (completion->opened < choice->index)
        put_role_chunk(
            &(struct choice_writer){.completion = completion, .index = completion->opened},
            TURN_END);
    return completion->opened == choice->index;
}

static void put_call(struct choice_writer *choice, const struct turn_event *event) {
    bool legacy = choice->completion->spec->legacy_functions;
    bool is_first = needs_role_chunk(choice);
    struct buf *out = open_delta(choice);
    if (is_first)
        json_put_text(out, "content", NULL);
    if (!legacy) {
        json_put_raw(out, "tool_calls", S("[{\"index\":"));
        buf_add_int(out, (int64_t)event->index);
    }
    if (event->kind == TURN_CALL) {
        put_call_start(event, legacy, out);
    } else {
        json_open_object(out, legacy ? "function_call" : event->custom ? "custom" : "function");
        json_put_raw(out, event->custom ? "input" : "arguments", S("\""));
        json_add_escaped(out, event->text);
    }
    buf_add_text(out, legacy ? "\"}" : "\"}}]");
    if (is_first)
        json_put_text(out, "refusal", NULL);
    close_delta(choice,
                (struct chunk_end){.padding = event->kind == TURN_CALL ? S("") : event->label});
}

static void put_text(struct choice_writer *choice, const struct turn_event *event) {
    if (needs_role_chunk(choice))
        put_role_chunk(choice, event->kind);
    bool is_text = event->kind == TURN_TEXT;
    const char *key = is_text ? "content" : event->kind == TURN_REFUSAL ? "refusal" : REASONING_KEY;
    struct buf *out = open_delta(choice);
    json_put_string(out, key, event->text);
    if (event->kind == TURN_REASONING)
        json_put_string(out, OTHER_REASONING_KEY, event->text);
    close_delta(choice,
                (struct chunk_end){.logprobs = is_text && event->text.size && choice->logprobs.size,
                                   .padding = event->label});
}

void chunks_take(struct turn_stage *stage, const struct turn_event *event) {
    struct choice_writer *choice = (struct choice_writer *)stage;
    if (!choice_writer_record(choice, event))
        return;
    choice->heartbeat =
        (struct turn_event){.kind = event->kind == TURN_CALL ? TURN_ARGUMENTS : event->kind,
                            .custom = event->custom,
                            .index = event->index};
    choice->has_deltas = true;
    if (event->kind == TURN_CALL || event->kind == TURN_ARGUMENTS)
        put_call(choice, event);
    else
        put_text(choice, event);
}

/* When the kind of delta changes, even to an empty delta, SDKs treat the previous text or call as
 * complete, and may run the call. So a heartbeat repeats the latest delta's kind, with no text. */
void chunks_put_heartbeat(struct choice_writer *choice) {
    if (!choice->has_deltas && needs_role_chunk(choice)) {
        put_role_chunk(choice, TURN_END);
    } else if (!choice->has_deltas) {
        open_delta(choice);
        close_delta(choice, (struct chunk_end){0});
    } else if (choice->heartbeat.kind == TURN_ARGUMENTS) {
        put_call(choice, &choice->heartbeat);
    } else {
        put_text(choice, &choice->heartbeat);
    }
}

void chunks_finish_choice(struct choice_writer *choice) {
    if (needs_role_chunk(choice) ||
        !(choice->characters || choice->has_calls || choice->has_refusal))
        put_role_chunk(choice, TURN_TEXT); /* an empty answer is "", as when not streaming */
    if (choice->attachments.size || choice->logprobs.size) {
        /* All in one chunk: the Python SDK fails on a second list of annotations. */
        put_attachments(choice, open_delta(choice));
        close_delta(choice, (struct chunk_end){.logprobs = choice->logprobs.size > 0});
    }
    open_delta(choice);
    close_delta(choice, (struct chunk_end){.finishes = true});
}

static void put_trailer(struct completion *completion,
                        void (*put)(const struct envelope *, struct buf *)) {
    struct buf *out = open_chunk(completion);
    json_close_array(out);
    put(&completion->envelope, out);
    buf_add_text(out, "}\n\n");
}

void chunks_finish(struct completion *completion, bool has_usage) {
    if (has_usage && completion->spec->include_usage)
        put_trailer(completion, envelope_put_usage);
    if (envelope_is_moderated(&completion->envelope))
        put_trailer(completion, envelope_put_moderation);
    buf_add_text(&completion->out, "data: [DONE]\n\n");
}
