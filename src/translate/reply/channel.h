/* The text of one output item. The upstream may send the same text up to four times: as deltas, in
 * the part's and the item's `done` events, and in the final output. These functions pass each piece
 * on once, with its logprobs and citations. */
#pragma once

#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* A text channel is one kind of text within an item. It may be divided into parts. */
enum channel {
    CHANNEL_TEXT,
    CHANNEL_REFUSAL,
    CHANNEL_REASONING,
    CHANNEL_SUMMARY,
    CHANNEL_ARGUMENTS
};

/* A position in a channel. */
struct progress {
    size_t bytes;
    size_t characters;
    size_t logprobs;
    size_t citations;
};

struct channel_state {
    struct progress sent;
    struct progress before_part;
    int64_t part;
    uint64_t
        last_bytes;    /* the last eight sent, to check that a whole text agrees with the deltas */
    char half_pair[6]; /* an escaped high surrogate that waits for the next delta */
};

enum item_kind { ITEM_MESSAGE, ITEM_REASONING, ITEM_CALL, ITEM_OTHER };

struct item {
    enum item_kind kind;
    enum phase phase;
    int64_t output_index; /* -1 if the server gives none */
    uint64_t id_hash;     /* 0 if the server gives no id */
    size_t index;         /* among the messages or the calls; for reasoning, its stored position */
    bool custom;
    bool announced; /* its call, reasoning item or image has been passed on */
    bool done;
    struct channel_state primary;   /* a message's text, reasoning text, or a call's arguments */
    struct channel_state secondary; /* a message's refusal, or a reasoning summary */
};

/* What all items of one response share. */
struct item_context {
    const struct reply_spec *spec;
    struct turn_stage *stage; /* events go to the stage after this one */
    struct arena *scratch;
    bool has_reasoning_text;
    bool has_text;
    bool has_logprobs;
};

/* These take a channel's `delta`, `done` and `annotation.added` events. */
void channel_delta(struct item_context *c, struct item *item, enum channel channel,
                   const json *event);
void channel_done(struct item_context *c, struct item *item, enum channel channel,
                  const json *event);
void channel_annotation(struct item_context *c, struct item *item, const json *event);

/* Passes on what is new in a whole `part`, which starts at `*at`, and moves `*at` to its end. */
void channel_finish_part(struct item_context *c, struct item *item, enum channel channel,
                         const json *part, struct progress *at);
