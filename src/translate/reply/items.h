/* Inside the reader: the output items of one response, and how much of each has been passed on, so
 * that deltas, `done` events and the final output each add only what is new. */
#pragma once

#include "translate/reply/turn.h"
#include "translate/reply_spec.h"
#include "json/json.h"

enum item_kind { ITEM_MESSAGE, ITEM_REASONING, ITEM_CALL, ITEM_OTHER };

/* A run of text within an item. The first of each pair shares a slot, as does the second. */
enum strand { STRAND_TEXT, STRAND_REFUSAL, STRAND_THINKING, STRAND_SUMMARY, STRAND_ARGUMENTS };

struct progress {
    size_t bytes;
    size_t characters;
    size_t logprobs;
    size_t citations;
};

struct strand_state {
    struct progress sent;
    struct progress before_part;
    int64_t part;
    uint64_t last_bytes; /* to tell whether a whole text continues the deltas */
    char half_pair[6];   /* an escaped high surrogate that waits for the next delta */
};

struct item {
    enum item_kind kind;
    enum phase phase;
    int64_t output_index; /* -1 where the server gives none */
    uint64_t id_hash;     /* 0 likewise */
    size_t index;         /* among messages or calls; for reasoning, its note's place */
    bool custom;
    bool announced; /* its call, thought or image has been passed on */
    bool done;
    struct strand_state strands[2];
};

/* Set the first three members and leave the rest zero. */
struct items {
    const struct reply_spec *spec;
    struct turn_stage *stage; /* the reader's own */
    struct arena *scratch;
    VEC(struct item) list;
    size_t messages;
    size_t calls;
    bool reasoned;
    const char *inexpressible; /* the type of an item that the client would have to act on */
};

/* Each takes the streamed event that its name suggests. */
void items_added(struct items *items, const json *event);
void items_delta(struct items *items, const json *event, enum strand strand);
void items_strand_done(struct items *items, const json *event, enum strand strand);
void items_annotation(struct items *items, const json *event);
void items_done(struct items *items, const json *event);

/* Takes the final `output`, which is all that a plain reply has. */
void items_finish(struct items *items, const json *output);
