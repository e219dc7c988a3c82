#include "translate/reply/reply.h"

#include "translate/reply/filters.h"
#include "translate/reply/reader.h"
#include "translate/reply/writer.h"

struct choice {
    struct reader reader;
    struct keeper keeper;
    struct commentary commentary;
    struct cap cap;
    struct layout layout;
    struct stop stop;
    struct choice_writer writer;
    bool closed; /* nothing more is read for it */
    size_t held;
};

struct reply {
    struct completion completion;
    enum reply_state state;
    struct api_error error;
    size_t max_held;
    size_t held; /* by the choices' readers and filters */
    struct arena arena;
    struct stop_pattern patterns[MAX_STOPS];
    size_t count;
    size_t unended;
    size_t unclosed;
    struct choice choices[];
};

/* Appends a stage to the chain that ends in `*last`. */
static void chain(struct turn_stage **last, struct turn_stage *stage,
                  void (*take)(struct turn_stage *, const struct turn_event *)) {
    stage->take = take;
    *last = (*last)->next = stage;
}

static void init_choice(struct reply *reply, size_t index, const struct reply_options *options) {
    struct carry *carry = options->carry;
    const struct reply_spec *spec = reply->completion.spec;
    struct choice *choice = &reply->choices[index];
    struct turn_stage *last = &choice->reader.stage;
    reader_init(&choice->reader, spec, &reply->completion.envelope);
    choice->reader.memory.budget = options->memory;
    choice->keeper.carry = carry;
    choice->keeper.legacy = spec->legacy_functions;
    choice->cap.left = (size_t)spec->cap;
    choice->layout.one_answer = spec->json_format;
    choice->stop.patterns = reply->patterns;
    choice->stop.pattern_count = spec->stop_count;
    choice->writer.completion = &reply->completion;
    choice->writer.index = index;
    if (carry && spec->client_tools)
        chain(&last, &choice->keeper.stage, keeper_take);
    chain(&last, &choice->commentary.stage, commentary_take);
    if (spec->cap)
        chain(&last, &choice->cap.stage, cap_take);
    chain(&last, &choice->layout.stage, layout_take);
    if (spec->stop_count)
        chain(&last, &choice->stop.stage, stop_take);
    chain(&last, &choice->writer.stage, choice_writer_take);
}

struct reply *reply_new(const struct reply_spec *spec, const struct reply_options *options) {
    size_t count = spec->extra_choices + 1;
    struct reply *reply = alloc_zeroed(sizeof *reply + count * sizeof *reply->choices);
    reply->completion.spec = spec;
    reply->completion.now = options->now;
    reply->max_held = options->max_held;
    reply->count = reply->unended = reply->unclosed = count;
    for (size_t at = 0; at < spec->stop_count; at++)
        reply->patterns[at] = stop_pattern_make(&reply->arena, spec->stops[at]);
    for (size_t at = 0; at < count; at++)
        init_choice(reply, at, options);
    return reply;
}

static bool has_usage(const struct reply *reply) {
    return reply->completion.envelope.usage_count == reply->count;
}

/* Whether a choice that was ended early must still be read to its end. */
static bool owes_totals(const struct reply *reply) {
    const struct reply_spec *spec = reply->completion.spec;
    return !spec->stream || spec->include_usage || spec->moderated;
}

static void finish(struct reply *reply) {
    reply->state = REPLY_DONE;
    if (reply->completion.spec->stream) {
        chunks_finish(&reply->completion, has_usage(reply));
        return;
    }
    object_start(&reply->completion);
    for (size_t at = 0; at < reply->count; at++)
        object_put_choice(&reply->choices[at].writer);
    object_finish(&reply->completion, has_usage(reply));
}

/* No choice is said to have finished until all have, since one failure fails them all. */
static void note_ended(struct reply *reply) {
    if (--reply->unended)
        return;
    reply->state = REPLY_AWAITS_USAGE;
    for (size_t at = 0; reply->completion.spec->stream && at < reply->count; at++)
        chunks_finish_choice(&reply->choices[at].writer);
}

static bool within_limit(struct reply *reply, struct choice *choice) {
    reply->held -= choice->held;
    choice->held = reader_held(&choice->reader) + choice->keeper.thoughts.size +
                   choice->commentary.held.size + choice->cap.logprobs.size +
                   choice->stop.logprobs.size;
    reply->held += choice->held;
    return !reply->max_held || reply_held(reply) <= reply->max_held ||
           api_error_set(&reply->error, 502, "upstream_reply_too_large",
                         "The upstream's reply is larger than %zu bytes (max-reply).",
                         reply->max_held);
}

/* Draws the consequences of a step of reading, which has set the error unless it was `ok`. */
static void advance(struct reply *reply, struct choice *choice, bool was_ended, bool ok) {
    ok = ok && (choice->reader.finished || within_limit(reply, choice));
    if (!ok && !choice->writer.ended) { /* after its end, a failure costs only the usage */
        reply->state = REPLY_FAILED;
        return;
    }
    if (choice->writer.ended && !was_ended)
        note_ended(reply);
    choice->closed =
        !ok || choice->reader.finished || (choice->writer.ended && !owes_totals(reply));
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
    /* An event at a time, so that the answer does not depend on how the bytes were cut. */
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
    if (reply->state == REPLY_AWAITS_USAGE)
        finish(reply);
}

enum reply_state reply_state(const struct reply *reply) {
    return reply->state;
}

struct buf *reply_output(struct reply *reply) {
    return &reply->completion.out;
}

struct api_error *reply_error(struct reply *reply) {
    return &reply->error;
}

void reply_put_error_event(const struct api_error *error, struct buf *out) {
    buf_add_text(out, "data: ");
    api_error_write(error, out);
    buf_add_text(out, "\n\n");
}

size_t reply_held(const struct reply *reply) {
    return reply->held + reply->completion.kept;
}

bool reply_lacked_reasoning(const struct reply *reply) {
    return reply->choices[0].keeper.incomplete;
}

void reply_summarise(const struct reply *reply, struct reply_summary *summary) {
    *summary = (struct reply_summary){.has_usage = has_usage(reply),
                                      .usage = reply->completion.envelope.usage};
    for (size_t at = 0; reply->unended == 0 && at < reply->count; at++) {
        summary->finishes[reply->choices[at].writer.finish]++;
        summary->refusals += reply->choices[at].writer.has_refusal;
    }
}

void reply_free(struct reply *reply) {
    if (!reply)
        return;
    for (struct choice *choice = reply->choices; choice < reply->choices + reply->count; choice++) {
        reader_free(&choice->reader);
        buf_free(&choice->keeper.thoughts);
        alloc_free(choice->keeper.calls.items);
        buf_free(&choice->commentary.held);
        buf_free(&choice->cap.logprobs);
        alloc_free(choice->layout.starts.items);
        buf_free(&choice->stop.held);
        buf_free(&choice->stop.logprobs);
        choice_writer_free(&choice->writer);
    }
    envelope_free(&reply->completion.envelope);
    buf_free(&reply->completion.chunk_start);
    buf_free(&reply->completion.out);
    api_error_free(&reply->error);
    arena_free(&reply->arena);
    alloc_free(reply);
}
