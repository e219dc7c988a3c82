/* The model's turn as a few kinds of event. The reader makes them of an object or of a stream
 * alike, filters pass them on, and the writer makes an object or chunks of them. */
#pragma once

#include "base/buf.h"
#include "translate/reply/summary.h"

enum turn_kind {
    TURN_TEXT,      /* index: the message */
    TURN_REFUSAL,   /* index: the message */
    TURN_LOGPROB,   /* text: one entry as JSON; size: the token's bytes. It precedes its text */
    TURN_CITATION,  /* text: an annotation as JSON; size: the characters to add to its offsets */
    TURN_REASONING, /* readable reasoning, or its summary */
    TURN_THOUGHT,   /* text: a reasoning item to replay, or nothing; index: its note's place */
    TURN_IMAGE,     /* text: base64, as JSON has it; label: the format */
    TURN_CALL,      /* index: the call; text: the name; label: the id */
    TURN_ARGUMENTS, /* index: the call */
    TURN_END,
};

enum phase { PHASE_NONE, PHASE_COMMENTARY, PHASE_ANSWER };

/* The slices are decoded text unless said otherwise, and last only as long as the event's call. */
struct turn_event {
    enum turn_kind kind;
    enum phase phase;   /* of a message's events */
    enum finish finish; /* of the end */
    bool custom;        /* of a call and its arguments */
    bool whole;         /* this text came in one piece, not as a delta */
    size_t index;
    size_t size;
    struct slice text;
    struct slice label; /* of a delta: the upstream's padding, which hides the token's length */
};

/* A step on the way to the writer; the first member of each filter. */
struct turn_stage {
    void (*take)(struct turn_stage *stage, const struct turn_event *event);
    struct turn_stage *next;
};

static inline void turn_pass(struct turn_stage *from, const struct turn_event *event) {
    from->next->take(from->next, event);
}

static inline bool turn_is_speech(const struct turn_event *event) {
    return event->kind == TURN_TEXT || event->kind == TURN_REFUSAL;
}

static inline bool turn_is_of_message(const struct turn_event *event) {
    return turn_is_speech(event) || event->kind == TURN_LOGPROB || event->kind == TURN_CITATION;
}

/* Events that are held back lie in a buffer, one after another. */
void turn_hold(struct buf *held, const struct turn_event *event);
bool turn_unhold(struct slice *held, struct turn_event *event);
