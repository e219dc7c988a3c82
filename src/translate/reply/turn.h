/* A model's turn as a sequence of events. The reader produces them from a Responses object or
 * stream, filters change them, and the writer turns them into a Chat object or chunks. */
#pragma once

#include "base/buf.h"
#include "translate/phase.h"
#include "translate/reply/summary.h"
#include "json/json.h"

/* Each comment says what the members of `struct turn_event` mean for that kind of event. */
enum turn_kind {
    TURN_TEXT,    /* index: which message */
    TURN_REFUSAL, /* index: which message */
    /* Comes before the TURN_TEXT that holds its token. text: one entry of Chat's `logprobs`, as
     * JSON; size: the token's length in bytes. */
    TURN_LOGPROB,
    TURN_CITATION,  /* text: an annotation as JSON; size: the amount to add to its offsets */
    TURN_REASONING, /* readable reasoning, or its summary */
    TURN_IMAGE,     /* text: base64, JSON-escaped; label: the format */
    TURN_CALL,      /* index: which call; text: the tool's name; label: the call's id */
    TURN_ARGUMENTS, /* index: which call */
    TURN_RESPONSE,  /* source: the response, when it begins and again when it is finished */
    /* An output item, which may be reported more than once. index: its place in the output;
     * item_kind: its kind; source: the item, or NULL if it never arrived complete. */
    TURN_ITEM,
    TURN_END,
};

/* The slices are decoded text unless said otherwise, and are valid only during a stage's take(). */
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

/* Whether a filter may hold the event back. It may not hold TURN_END, nor an event with a `source`,
 * since that pointer is valid only during take(). */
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
