/* The text of one output item. The upstream may send the same text up to four times: as deltas, in
 * the part's `done` event, in the item's `done` event, and in the final output. These functions
 * pass each piece on to the filters only once, with its logprobs and citations. They check each
 * later complete copy against the text already passed on. */
#pragma once

#include "translate/reply/text_hash.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* A channel is one kind of text within an item. A channel may be divided into parts. */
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
    struct text_hash text_hash; /* of the text passed on, up to any cut by a filter */
    struct text_hash text_hash_before_part;
    enum agreement agreement; /* how well the hashed text matches the latest complete copy */
    struct slice opening;     /* text from an `added` event; held, as the deltas may repeat it */
    char half_pair[6];        /* an escaped high surrogate that waits for the next delta */
};

enum item_kind { ITEM_MESSAGE, ITEM_REASONING, ITEM_CALL, ITEM_OTHER };

/* Where the upstream last sent a complete, non-blank copy of a message or call. */
enum whole_source { NEVER_WHOLE, WHOLE_IN_DONE_EVENT, WHOLE_IN_FINAL_OUTPUT };

struct item {
    enum item_kind kind;
    enum phase phase;
    int64_t output_index; /* -1 if the server gives none */
    uint64_t id_hash;     /* 0 if the server gives no id */
    size_t index;         /* its index among the response's messages, or among its calls */
    bool custom;
    bool announced; /* its call or image has been passed on */
    bool done;
    bool paired;        /* matched with an item of the final output */
    bool contradicted;  /* the final output lacks the item, or its tool's name has changed */
    uint64_t name_hash; /* of a call's tool name */
    enum whole_source whole_source;
    struct slice done_value;      /* the item's JSON from its `done` event, for a second reading */
    struct channel_state primary; /* a message's text, reasoning text, or a call's arguments */
    struct channel_state secondary; /* a message's refusal, or a reasoning summary */
};

/* The state that all items of one response share. */
struct item_context {
    const struct reply_spec *spec;
    struct turn_stage *stage; /* events go to the stage after this one */
    struct arena *scratch;
    const bool *was_cut; /* a filter has ended the answer, so no more text reaches the client */
    struct arena kept;   /* holds the items' slices */
    bool is_final;       /* the final output is being read */
    size_t latest_message;
    bool out_of_order; /* a message's text was sent after that of a later one */
    bool has_reasoning_text;
    bool has_text;
    bool has_logprobs;
};

/* These handle a channel's `delta`, `done` and `annotation.added` events. */
void channel_delta(struct item_context *c, struct item *item, enum channel channel,
                   const json *event);
void channel_done(struct item_context *c, struct item *item, enum channel channel,
                  const json *event);
void channel_annotation(struct item_context *c, struct item *item, const json *event);

/* If `part`, from an `added` event, already has text, holds it as the start of part `index`. */
void channel_open_part(struct item_context *c, struct item *item, enum channel channel,
                       int64_t index, const json *part);

/* Passes on the text that channel_open_part() holds, if no delta has followed it. */
void channel_flush(struct item_context *c, struct item *item, enum channel channel);

/* Which channel a part of a message belongs to. */
enum channel channel_of_message_part(const json *part);

/* Whether a complete part has any text for the channel. */
bool channel_has_text(enum channel channel, bool custom, const json *part);

/* Checks the text already passed on against the channel's complete text, and passes on the rest.
 * `parts` is the item's list of parts or, for a call, the call itself. `blank` says that `parts`
 * has no text for any channel. */
void channel_finish(struct item_context *c, struct item *item, enum channel channel,
                    const json *parts, bool blank);
