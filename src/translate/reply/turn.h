/* A model's turn as a sequence of events. The reader produces them from a Responses object or
 * stream, filters change them, and the writer turns them into a Chat object or chunks. */
#pragma once

#include "base/buf.h"
#include "translate/phase.h"
#include "translate/reply/summary.h"
#include "json/json.h"

enum turn_kind {
    TURN_TEXT,      /* index: the message */
    TURN_REFUSAL,   /* index: the message */
    TURN_LOGPROB,   /* text: one entry as JSON; size: the token's bytes. Precedes its text */
    TURN_CITATION,  /* text: an annotation as JSON; size: added to its offsets */
    TURN_REASONING, /* readable reasoning, or its summary */
    TURN_IMAGE,     /* text: base64, JSON-escaped; label: the format */
    TURN_CALL,      /* index: the call; text: the name; label: the id */
    TURN_ARGUMENTS, /* index: the call */
    TURN_RESPONSE,  /* source: the response, when it begins and again when it is finished */
    /* An output item; may be repeated. index: its place in the output; item_kind: its kind; source:
     * the item, or NULL if it never came complete. */
    TURN_ITEM,
    TURN_END,
};

/* The slices are decoded text unless said otherwise, and are valid only during `take`. */
struct turn_event {
    enum turn_kind kind;
    enum phase phase;   /* for a message's events */
    enum finish finish; /* for TURN_END */
    bool cut;           /* for TURN_END: a filter has ended the turn before the model did */
    bool breaks_format; /* for TURN_END: the text is not the requested JSON */
    bool custom;        /* for TURN_CALL and TURN_ARGUMENTS: a custom tool */
    size_t index;
    union {
        size_t size;
        size_t item_kind;
    };
    struct slice text;
    struct slice label; /* for a delta: the upstream's padding, which hides the token's length */
    const json *source; /* as the upstream sent it */
};

/* One link in the chain from reader to writer. It is the first member of its owner's struct. */
struct turn_stage {
    void (*take)(struct turn_stage *stage, const struct turn_event *event);
    /* Frees the filter's own memory, other than `held`. May be NULL. */
    void (*free_state)(struct turn_stage *stage);
    struct buf held; /* events that the filter is holding back; counts towards max-reply */
    size_t kept;     /* further bytes that count towards max-reply */
    struct turn_stage *next;
};

static inline void turn_pass(struct turn_stage *from, const struct turn_event *event) {
    from->next->take(from->next, event);
}

static inline bool turn_is_text_or_refusal(const struct turn_event *event) {
    return event->kind == TURN_TEXT || event->kind == TURN_REFUSAL;
}

static inline bool turn_belongs_to_message(const struct turn_event *event) {
    return turn_is_text_or_refusal(event) || event->kind == TURN_LOGPROB ||
           event->kind == TURN_CITATION;
}

/* TURN_END is never held, and nor is an event with a `source`, which is valid only during
 * `take`. */
static inline bool turn_may_be_held(const struct turn_event *event) {
    return event->kind != TURN_END && event->kind != TURN_RESPONSE && event->kind != TURN_ITEM;
}

/* Appends a copy of an event to a buffer. */
void turn_hold(struct buf *held, const struct turn_event *event);

/* Takes the first event off a buffer that turn_hold() filled. Returns false if the buffer is
 * empty. */
bool turn_next_held(struct slice *held, struct turn_event *event);
/* Passes on all the events in `stage->held`, and frees them. */
void turn_pass_held(struct turn_stage *stage);
