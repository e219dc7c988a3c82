/* Writes turn events as a Chat completion: chunks as the events come, or one object at the end. */
#pragma once

#include "base/vec.h"
#include "translate/reply/envelope.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* The state that the choices of one completion share. Set `spec` and `now`, and leave the rest
 * zero. */
struct completion {
    const struct reply_spec *spec;
    int64_t now; /* Unix time */
    struct envelope envelope;
    struct buf chunk_start; /* the text with which every chunk begins */
    size_t opened;          /* choices whose first chunk has been written */
    struct buf out;
    size_t kept; /* bytes that the choices hold */
};

/* A choice's last stage. Set `stage.take` and the next three members, and leave the rest zero. */
struct choice_writer {
    struct turn_stage stage;
    struct completion *completion;
    size_t index;
    const struct buf *filter_results; /* Azure's content filter results, as JSON; may be empty */
    bool ended;
    enum finish finish;
    bool was_cut; /* a filter ended the turn before the model did */
    bool breaks_format;

    bool has_refusal;
    bool has_calls;
    size_t characters;      /* the length of the content */
    struct buf logprobs;    /* JSON entries not yet written */
    struct buf attachments; /* citation and image events, held until the end */
    /* Only for a stream. */
    bool has_deltas;
    struct turn_event heartbeat; /* the latest delta without its text */
    /* Only for an object. The text in these buffers is JSON-escaped. */
    struct buf content;
    struct buf refusal;
    struct buf reasoning;
    VEC(struct buf) calls; /* each call's JSON so far, with its arguments string still open */
    size_t kept;           /* this choice's share of `completion->kept` */
};

static inline void choice_writer_set_kept(struct choice_writer *choice, size_t kept) {
    choice->completion->kept += kept - choice->kept;
    choice->kept = kept;
}

void choice_writer_free(struct choice_writer *choice);

/* Streams (writer_chunks.c). chunks_take() is the stage's `take`, chunks_finish_choice() writes a
 * choice's last chunks, and chunks_finish() ends the stream. */
void chunks_take(struct turn_stage *stage, const struct turn_event *event);
void chunks_finish_choice(struct choice_writer *choice);
void chunks_finish(struct completion *completion, bool has_usage);

/* Writes a chunk with an empty delta. */
void chunks_put_heartbeat(struct choice_writer *choice);

/* Objects (writer_object.c). object_take() is the stage's `take`. The other three write the
 * object's start, each choice, and the object's end. */
void object_take(struct turn_stage *stage, const struct turn_event *event);
void object_start(struct completion *completion);
void object_put_choice(struct choice_writer *choice);
void object_finish(struct completion *completion, bool has_usage);

/* The rest is shared by writer_chunks.c and writer_object.c. */

/* The two names that servers' Chat endpoints use for readable reasoning. A client may expect
 * either, so both are written. */
#define REASONING_KEY "reasoning_content"
#define OTHER_REASONING_KEY "reasoning"

/* Records an event in the writer's state. Returns whether the event has text or a call to write. */
bool choice_writer_record(struct choice_writer *choice, const struct turn_event *event);

/* Writes a call's members up to the opening quote of its arguments. */
void put_call_start(const struct turn_event *call, bool legacy, struct buf *out);

/* Writes and clears the held logprobs. Writes null if none were asked for or `shown` is false. */
void put_logprobs(struct choice_writer *choice, bool shown, struct buf *out);

/* Writes `finish_reason`, and `content_filter_results` if there are any. */
void put_finish(const struct choice_writer *choice, struct buf *out);

/* Writes `annotations`, `file_citations` and `images`, each only if it has elements. Citations of
 * text that was cut off are left out or shortened. Returns whether `annotations` was written. */
bool put_attachments(const struct choice_writer *choice, struct buf *out);
