/* A completion as one object. */
#include "translate/reply/writer.h"
#include "json/write.h"

void object_take(struct turn_stage *stage, const struct turn_event *event) {
    struct choice_writer *choice = (struct choice_writer *)stage;
    if (!choice_writer_record(choice, event))
        return;
    choice_writer_set_kept(choice, choice->kept + event->text.size +
                                       (event->kind == TURN_CALL ? event->label.size : 0));
    if (event->kind == TURN_CALL) {
        VEC_PUSH(&choice->calls, (struct buf){0});
        put_call_start(event, choice->completion->spec->legacy_functions, VEC_LAST(&choice->calls));
    } else if (event->kind == TURN_ARGUMENTS) {
        json_add_escaped(&choice->calls.items[event->index], event->text);
    } else if (event->kind == TURN_TEXT) {
        json_add_escaped(&choice->content, event->text);
    } else {
        json_add_escaped(event->kind == TURN_REFUSAL ? &choice->refusal : &choice->reasoning,
                         event->text);
    }
}

static void put_or_null(struct buf *out, const char *key, const struct buf *text, bool is_null) {
    if (is_null)
        json_put_raw(out, key, S("null"));
    else
        json_put_escaped(out, key, buf_slice(text));
}

static void put_calls(const struct choice_writer *choice, struct buf *out) {
    if (choice->completion->spec->legacy_functions) {
        json_put_raw(out, NULL, buf_slice(&choice->calls.items[0]));
        buf_add_text(out, "\"}");
        return;
    }
    json_open_array(out, "tool_calls");
    VEC_EACH(call, &choice->calls) {
        json_open_object(out, NULL);
        buf_add(out, buf_slice(call));
        buf_add_text(out, "\"}}");
    }
    json_close_array(out);
}

void object_start(struct completion *completion) {
    struct buf *out = &completion->out;
    buf_reserve(out, completion->kept + completion->kept / 16 + 800);
    json_open_object(out, NULL);
    envelope_put_identity(&completion->envelope, "chat.completion", completion->spec,
                          completion->now, out);
    json_open_array(out, "choices");
}

void object_put_choice(struct choice_writer *choice) {
    struct buf *out = &choice->completion->out;
    json_open_object(out, NULL);
    json_put_int(out, "index", (int64_t)choice->index);
    buf_add_text(out, ",\"message\":{\"role\":\"assistant\"");
    put_or_null(out, "content", &choice->content,
                !choice->content.size && (choice->has_calls || choice->has_refusal));
    if (choice->has_calls)
        put_calls(choice, out);
    put_or_null(out, "refusal", &choice->refusal, !choice->has_refusal);
    if (!put_attachments(choice, out))
        buf_add_text(out, ",\"annotations\":[]");
    if (choice->reasoning.size) {
        json_put_escaped(out, REASONING_KEY, buf_slice(&choice->reasoning));
        json_put_escaped(out, OTHER_REASONING_KEY, buf_slice(&choice->reasoning));
    }
    json_close_object(out);
    put_logprobs(choice, choice->logprobs.size > 0, out);
    put_finish(choice, out);
    json_close_object(out);
}

void object_finish(struct completion *completion, bool has_usage) {
    const struct envelope *envelope = &completion->envelope;
    struct buf *out = &completion->out;
    json_close_array(out);
    if (has_usage)
        envelope_put_usage(envelope, out);
    if (envelope->service_tier)
        json_put_text(out, "service_tier", envelope->service_tier);
    buf_add_text(out, ",\"system_fingerprint\":null"); /* some clients require the key */
    envelope_put_prompt_filter_results(envelope, out);
    if (envelope->metadata.size)
        json_put_raw(out, "metadata", buf_slice(&envelope->metadata));
    if (envelope_is_moderated(envelope))
        envelope_put_moderation(envelope, out);
    json_close_object(out);
}
