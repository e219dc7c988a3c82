/* The code that is common to streamed and whole completions. */
#include "translate/reply/writer.h"

#include "base/utf8.h"
#include "json/write.h"

void put_call_start(const struct turn_event *call, bool legacy, struct buf *out) {
    const char *type = call->custom ? "custom" : "function";
    if (!legacy) {
        json_put_string(out, "id", call->label);
        json_put_text(out, "type", type);
    }
    json_open_object(out, legacy ? "function_call" : type);
    json_put_string(out, "name", call->text);
    json_put_raw(out, call->custom ? "input" : "arguments", S("\""));
}

void put_logprobs(struct choice_writer *choice, bool shown, struct buf *out) {
    if (!shown || !choice->completion->spec->logprobs) {
        buf_add_text(out, ",\"logprobs\":null");
        return;
    }
    buf_add_text(out, ",\"logprobs\":{\"content\":[");
    buf_add(out, buf_slice(&choice->logprobs));
    buf_add_text(out, "],\"refusal\":null}");
    if (choice->completion->spec->stream)
        choice_writer_set_kept(choice, choice->kept - MIN(choice->kept, choice->logprobs.size));
    buf_free(&choice->logprobs);
}

void put_finish(const struct choice_writer *choice, struct buf *out) {
    json_put_text(out, "finish_reason", finish_name(choice->finish));
    if (choice->filter_results->size)
        json_put_raw(out, "content_filter_results", buf_slice(choice->filter_results));
}

bool choice_writer_record(struct choice_writer *choice, const struct turn_event *event) {
    struct completion *completion = choice->completion;
    bool of_call = event->kind == TURN_CALL || event->kind == TURN_ARGUMENTS;
    if (event->kind == TURN_RESPONSE || event->kind == TURN_ITEM ||
        (of_call && completion->spec->legacy_functions && event->index > 0))
        return false;
    if (event->kind == TURN_END) {
        choice->ended = true;
        choice->finish = event->finish;
        choice->was_cut = event->cut;
        choice->breaks_format = event->breaks_format;
    } else if (event->kind == TURN_LOGPROB) {
        json_put_raw(&choice->logprobs, NULL, event->text);
        choice_writer_set_kept(choice, choice->kept + event->text.size);
    } else if (event->kind == TURN_CITATION || event->kind == TURN_IMAGE) {
        turn_hold(&choice->attachments, event);
        choice_writer_set_kept(choice, choice->kept + sizeof *event + event->text.size);
    } else {
        if (event->kind == TURN_TEXT)
            choice->characters += utf8_count(event->text);
        choice->has_refusal |= event->kind == TURN_REFUSAL;
        choice->has_calls |= of_call;
        return true;
    }
    return false;
}

void choice_writer_free(struct choice_writer *choice) {
    choice_writer_set_kept(choice, 0);
    buf_free(&choice->logprobs);
    buf_free(&choice->attachments);
    buf_free(&choice->content);
    buf_free(&choice->refusal);
    buf_free(&choice->reasoning);
    VEC_EACH(call, &choice->calls)
        buf_free(call);
    alloc_free(choice->calls.items);
}
