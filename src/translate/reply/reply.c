#include "translate/reply/reply.h"

#include "translate/reply/filters.h"
#include "translate/reply/reader.h"
#include "translate/reply/writer.h"

struct choice {
    struct reader reader; /* must be first, for restart_stages() */
    struct reply *reply;
    struct choice_writer writer;
    bool closed; /* nothing more is read for this choice */
    size_t held;
};

struct reply {
    struct completion completion;
    enum reply_state state;
    struct api_error error;
    struct reply_options options;
    size_t held; /* bytes held by the choices' readers and filters */
    struct arena arena;
    struct stop_pattern *patterns;
    size_t count;
    size_t unended;
    size_t unclosed;
    struct choice choices[];
};

static void start_stages(struct choice *choice) {
    struct reply *reply = choice->reply;
    const struct reply_spec *spec = reply->completion.spec;
    choice->writer = (struct choice_writer){.stage.take = spec->stream ? chunks_take : object_take,
                                            .completion = &reply->completion,
                                            .index = (size_t)(choice - reply->choices),
                                            .filter_results = &choice->reader.filter_results};
    struct turn_stage *last = &choice->reader.stage;
    last = last->next = commentary_filter_new();
    last = last->next = copy_filter_new();
    if (spec->token_limit)
        last = last->next = token_limit_new((size_t)spec->token_limit);
    last = last->next = message_joiner_new(spec->json_format);
    if (spec->stop_count)
        last = last->next = stop_filter_new(reply->patterns, spec->stop_count);
    if (spec->json_format)
        last = last->next =
            format_check_new(spec, &reply->completion.envelope, &choice->reader.memory);
    if (reply->options.carry)
        last = last->next = reasoning_recorder_new(reply->options.carry, spec->legacy_functions);
    last->next = &choice->writer.stage;
}

static void free_stages(struct choice *choice) {
    for (struct turn_stage *filter = choice->reader.stage.next, *next; filter->next;
         filter = next) {
        next = filter->next;
        if (filter->free_state)
            filter->free_state(filter);
        buf_free(&filter->held);
        alloc_free(filter);
    }
    choice_writer_free(&choice->writer);
}

static void restart_stages(struct reader *reader) {
    free_stages((struct choice *)reader);
    start_stages((struct choice *)reader);
}

static void init_choice(struct reply *reply, struct choice *choice) {
    choice->reply = reply;
    reader_init(&choice->reader, reply->completion.spec, &reply->completion.envelope,
                (struct reader_owner){&choice->writer.was_cut, restart_stages});
    choice->reader.memory.budget = reply->options.memory;
    start_stages(choice);
}

struct reply *reply_new(const struct reply_spec *spec, const struct reply_options *options) {
    size_t count = spec->extra_choices + 1;
    struct reply *reply = alloc_zeroed(sizeof *reply + count * sizeof *reply->choices);
    reply->completion.spec = spec;
    reply->completion.now = options->now;
    reply->options = *options;
    if (options->continues) { /* the heartbeats have already sent the first choice's role chunk */
        buf_add(&reply->completion.chunk_start,
                buf_slice(&options->continues->completion.chunk_start));
        reply->completion.opened = 1;
    }
    reply->count = reply->unended = reply->unclosed = count;
    if (spec->stop_count)
        reply->patterns = arena_alloc(&reply->arena, spec->stop_count * sizeof *reply->patterns);
    for (size_t at = 0; at < spec->stop_count; at++)
        reply->patterns[at] = stop_pattern_make(&reply->arena, spec->stops[at]);
    for (size_t at = 0; at < count; at++)
        init_choice(reply, &reply->choices[at]);
    return reply;
}

static bool has_usage(const struct reply *reply) {
    return reply->completion.envelope.usage.responses == reply->count;
}

/* Whether a choice that a filter has ended early must still be read to its end. Only the final
 * response has the usage and moderation results, and only it can confirm text from a stream that
 * may have lost events. */
static bool needs_final_response(const struct choice *choice) {
    const struct reply_spec *spec = choice->reply->completion.spec;
    return !spec->stream || spec->include_usage || spec->moderated || choice->reader.may_be_damaged;
}

/* A stream's finish_reason chunks are written only now, when nothing can fail any more. */
static void finish(struct reply *reply) {
    reply->state = REPLY_DONE;
    if (reply->completion.spec->stream) {
        for (size_t at = 0; at < reply->count; at++)
            chunks_finish_choice(&reply->choices[at].writer);
        chunks_finish(&reply->completion, has_usage(reply));
        return;
    }
    object_start(&reply->completion);
    for (size_t at = 0; at < reply->count; at++)
        object_put_choice(&reply->choices[at].writer);
    object_finish(&reply->completion, has_usage(reply));
}

static bool lacks_logprobs(const struct choice *choice) {
    const struct item_context *read = &choice->reader.items.context;
    return read->spec->logprobs && read->has_text && !read->has_logprobs;
}

/* Whether a choice that has ended may reach the client. If not, the error is set. */
static bool accept_answer(struct reply *reply, const struct choice *choice) {
    const struct reply_spec *spec = reply->completion.spec;
    const char *field = NULL;
    if (choice->writer.breaks_format && spec->enforces_format) {
        field = "response_format";
        api_error_set(&reply->error, 502, FORMAT_IGNORED_CODE,
                      "The upstream's answer is not the JSON that 'response_format' asks for.");
    } else if (spec->needs_logprobs && lacks_logprobs(choice)) {
        field = "logprobs";
        api_error_set(&reply->error, 400, "unsupported_parameter",
                      "The upstream ignored 'logprobs'.");
    }
    if (field) {
        buf_add_text(&reply->error.message, " --on-loss drop accepts such replies.");
        buf_add_text(&reply->error.param, field);
    }
    return !field;
}

static size_t held_by(const struct reply *reply) {
    return reply->held + reply->completion.kept + reply->arena.held +
           envelope_held(&reply->completion.envelope);
}

static bool within_limit(struct reply *reply, struct choice *choice) {
    reply->held -= choice->held;
    choice->held = reader_held(&choice->reader);
    for (const struct turn_stage *filter = choice->reader.stage.next; filter->next;
         filter = filter->next)
        choice->held += filter->held.size + filter->kept;
    reply->held += choice->held;
    return !reply->options.max_held || held_by(reply) <= reply->options.max_held ||
           api_error_set(&reply->error, 502, "upstream_reply_too_large",
                         "The upstream's reply is larger than %zu bytes (max-reply).",
                         reply->options.max_held);
}

/* Updates the state after the reader has taken some input. If `ok` is false, the reader or the
 * upstream call has failed, and `reply->error` is already set. */
static void advance(struct reply *reply, struct choice *choice, bool was_ended, bool ok) {
    ok = ok && (choice->reader.finished || within_limit(reply, choice));
    /* A failure after the answer is complete loses only the usage, and is ignored unless the
     * upstream has contradicted the answer. */
    bool ended = choice->writer.ended;
    bool failed = !ok && (!ended || reader_is_contradicted(&choice->reader, &reply->error));
    /* An answer that ended earlier is checked again, since the reader may have read it anew. */
    if (failed || (ended && !accept_answer(reply, choice))) {
        reply->state = REPLY_FAILED;
        return;
    }
    if (ended && !was_ended && --reply->unended == 0)
        reply->state = REPLY_AWAITS_USAGE;
    choice->closed = !ok || choice->reader.finished || (ended && !needs_final_response(choice));
    if (choice->closed && --reply->unclosed == 0)
        finish(reply);
}

bool reply_wants_more(const struct reply *reply, size_t choice) {
    return reply->state < REPLY_DONE && !reply->choices[choice].closed;
}

bool reply_has_all(const struct reply *reply, size_t choice) {
    return reply->choices[choice].reader.finished;
}

void reply_feed(struct reply *reply, size_t index, struct slice bytes) {
    struct choice *choice = &reply->choices[index];
    /* Feed one event at a time, so that the answer does not depend on how the bytes were split. */
    while (bytes.size && reply_wants_more(reply, index)) {
        bool was_ended = choice->writer.ended;
        advance(reply, choice, was_ended, reader_feed(&choice->reader, &bytes, &reply->error));
    }
}

void reply_end(struct reply *reply, size_t index, const struct api_error *failure) {
    struct choice *choice = &reply->choices[index];
    bool was_ended = choice->writer.ended;
    if (!reply_wants_more(reply, index))
        return;
    if (failure)
        api_error_copy(&reply->error, failure);
    advance(reply, choice, was_ended, !failure && reader_end(&choice->reader, &reply->error));
}

void reply_give_up_usage(struct reply *reply) {
    if (reply->state != REPLY_AWAITS_USAGE)
        return;
    for (size_t at = 0; at < reply->count; at++)
        if (reader_is_contradicted(&reply->choices[at].reader, &reply->error))
            reply->state = REPLY_FAILED;
    if (reply->state != REPLY_FAILED)
        finish(reply);
}

enum reply_state reply_state(const struct reply *reply) {
    return reply->state;
}

struct buf *reply_output(struct reply *reply) {
    return &reply->completion.out;
}

void reply_put_heartbeat(struct reply *reply) {
    struct completion *completion = &reply->completion;
    bool awaits_id =
        completion->spec->stored && !completion->envelope.id.size && !completion->chunk_start.size;
    if (completion->spec->stream && reply->state < REPLY_DONE && !awaits_id)
        chunks_put_heartbeat(&reply->choices[0].writer);
}

struct api_error *reply_error(struct reply *reply) {
    return &reply->error;
}

void reply_put_error_event(const struct api_error *error, struct buf *out) {
    buf_add_text(out, "data: ");
    api_error_write(error, out);
    buf_add_text(out, "\n\n");
}

/* The data is copied in steps: from the upstream's object to the answer, then to the completion,
 * then to the client's connection. Each step frees its source, so one extra copy is enough. */
size_t reply_memory_needed(const struct reply *reply) {
    size_t copied = reply->completion.kept;
    for (size_t at = 0; at < reply->count; at++)
        copied += reply->choices[at].reader.object.size;
    return held_by(reply) + copied;
}

unsigned reply_ignored(const struct reply *reply) {
    const struct reply_spec *spec = reply->completion.spec;
    unsigned ignored = 0;
    for (const struct choice *choice = reply->choices; choice < reply->choices + reply->count;
         choice++)
        ignored |= (choice->writer.breaks_format ? REPLY_BROKE_FORMAT : 0) |
                   (choice->writer.ended && lacks_logprobs(choice) ? REPLY_LACKS_LOGPROBS : 0);
    if (spec->json_format && !spec->format_is_native &&
        reply->completion.envelope.format_echo == ECHOES_TEXT_FORMAT)
        ignored |= REPLY_DISOWNED_FORMAT;
    return ignored;
}

bool reply_acknowledges_format(const struct reply *reply) {
    return format_is_acknowledged(reply->completion.spec, &reply->completion.envelope);
}

/* At the effort "none", OpenAI still reports a few reasoning tokens, and may send an empty
 * reasoning item. But some servers echo "none" and really do reason. */
bool reply_shows_reasoning(const struct reply *reply) {
    const struct envelope *envelope = &reply->completion.envelope;
    bool has_tokens = envelope->usage.tokens.reasoning > 0;
    bool has_item = false;
    for (size_t at = 0; at < reply->count; at++) {
        const struct items *items = &reply->choices[at].reader.items;
        if (items->context.has_reasoning_text)
            return true;
        has_item |= items->has_reasoning;
    }
    if (envelope->effort_echo == ECHOES_EFFORT_NONE)
        return has_item && has_tokens;
    return envelope->effort_echo == ECHOES_SOME_EFFORT || has_item || has_tokens;
}

bool reply_needs_allowance(const struct reply *reply) {
    if (!reply->completion.spec->lacks_allowance || reply->state == REPLY_FAILED)
        return false;
    bool reasons = reply_shows_reasoning(reply);
    bool may_hide_reasoning =
        !has_usage(reply) || reply->completion.envelope.usage.tokens.reasoning != 0;
    for (const struct choice *choice = reply->choices; choice < reply->choices + reply->count;
         choice++) {
        const struct choice_writer *writer = &choice->writer;
        bool is_at_limit = writer->ended && writer->finish == FINISH_LENGTH && !writer->was_cut;
        bool is_empty = !writer->characters && !writer->has_calls && !writer->has_refusal;
        if (writer->ended ? is_at_limit && (reasons || (is_empty && may_hide_reasoning)) : reasons)
            return true;
    }
    return false;
}

bool reply_wastes_allowance(const struct reply *reply) {
    const struct reply_spec *spec = reply->completion.spec;
    bool is_cut = false;
    for (const struct choice *choice = reply->choices; choice < reply->choices + reply->count;
         choice++)
        is_cut |= choice->writer.was_cut && choice->writer.finish == FINISH_LENGTH;
    return is_cut && spec->limit_sent > MAX(spec->token_limit, MIN_OUTPUT_TOKENS) &&
           !reply_shows_reasoning(reply);
}

void reply_summarise(const struct reply *reply, struct reply_summary *summary) {
    bool has_answer = reply->state == REPLY_AWAITS_USAGE || reply->state == REPLY_DONE;
    *summary = (struct reply_summary){.has_usage = has_usage(reply),
                                      .usage = reply->completion.envelope.usage.tokens};
    summary_set_text(summary->id, buf_slice(&reply->completion.envelope.id));
    summary_set_text(summary->model, buf_slice(&reply->completion.envelope.model));
    for (size_t at = 0; has_answer && at < reply->count; at++) {
        summary->finishes[reply->choices[at].writer.finish]++;
        summary->refusals += reply->choices[at].writer.has_refusal;
    }
}

void reply_free(struct reply *reply) {
    if (!reply)
        return;
    for (struct choice *choice = reply->choices; choice < reply->choices + reply->count; choice++) {
        free_stages(choice);
        reader_free(&choice->reader);
    }
    envelope_free(&reply->completion.envelope);
    buf_free(&reply->completion.chunk_start);
    buf_free(&reply->completion.out);
    api_error_free(&reply->error);
    arena_free(&reply->arena);
    alloc_free(reply);
}
