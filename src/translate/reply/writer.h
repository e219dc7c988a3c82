/* Turn events as a Chat completion: chunks as they come, or one object at the end. */
#pragma once

#include "translate/reply/envelope.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* What the choices of one completion share. Set `rules` and `now`, and leave the rest zero. */
struct completion {
    const struct reply_spec *spec;
    int64_t now; /* Unix time */
    struct envelope envelope;
    struct buf chunk_start; /* the same on every chunk */
    size_t opened;          /* choices whose first chunk has gone */
    struct buf out;
    size_t kept; /* bytes that the choices hold */
};

struct written_call {
    struct buf text; /* JSON, open in the middle of its arguments */
};

/* The last stage. Set `stage`, `completion` and `index`, and leave the rest zero. */
struct choice_writer {
    struct turn_stage stage;
    struct completion *completion;
    size_t index;
    bool ended;
    enum finish finish;

    bool has_refusal;
    bool has_calls;
    size_t characters;      /* of the content */
    struct buf logprobs;    /* JSON entries not yet written */
    struct buf attachments; /* held events */
    /* Only for an object; text is escaped. */
    struct buf content;
    struct buf refusal;
    struct buf reasoning;
    VEC(struct written_call) calls;
};

void choice_writer_take(struct turn_stage *stage, const struct turn_event *event);
void choice_writer_free(struct choice_writer *choice);

/* For a stream: a choice's last chunks, and then what follows those of all. */
void chunks_finish_choice(struct choice_writer *choice);
void chunks_finish(struct completion *completion, bool has_usage);

/* For an object: its start, each choice, and its end. */
void object_start(struct completion *completion);
void object_put_choice(struct choice_writer *choice);
void object_finish(struct completion *completion, bool has_usage);

/* Between the files of the writer. */
void chunks_take(struct choice_writer *choice, const struct turn_event *event);
void object_take(struct choice_writer *choice, const struct turn_event *event);

/* Writes a call's members up to the opening quote of its arguments; `}` twice closes the rest. */
void put_call_start(const struct turn_event *call, bool legacy, struct buf *out);

/* Writes and forgets the waiting logprobs: null if none were asked for or `shown` is false. */
void put_logprobs(struct choice_writer *choice, bool shown, struct buf *out);
