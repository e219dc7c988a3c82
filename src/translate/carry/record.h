/* The record of one turn, as bytes that are the same in memory and in the shared store.
 *
 *   record: version, kind, phase, limit, flags (a byte each), call count (4), calls' hash (8),
 *           prelude (8, 4 and 4), tools' hash (8), and then its items
 *   item:   position (4 bytes), JSON size (4), id size (1), the id, the JSON
 *
 * Numbers are little-endian. Any change needs a new version, since replicas of two releases may
 * share a store. */
#pragma once

#include "base/buf.h"
#include "translate/phase.h"

enum { RECORD_VERSION = 2, MAX_RECORD_SIZE = 4 * 1024 * 1024 };

enum record_kind {
    RECORD_WHOLE,         /* holds all of the turn's reasoning, which may be none */
    RECORD_UNUSABLE,      /* holds only the phase, since some reasoning cannot be sent back */
    RECORD_REJECTED,      /* empty, since the upstream has rejected the turn's reasoning */
    RECORD_ID_DISTRUSTED, /* empty, since this call id may belong to several turns */
    RECORD_KIND_COUNT
};

/* How many earlier turns may have their reasoning in a request. */
enum turn_limit { LIMIT_NONE, LIMIT_NEWEST_TURN, LIMIT_NO_TURNS };

/* A rough fingerprint of the conversation before a turn, to catch an id that repeats in another
 * conversation. `{0}` matches any conversation. */
struct prelude {
    uint64_t user_text_hash;
    uint32_t user_messages;
    uint32_t calls;
};

struct record {
    enum record_kind kind;
    enum phase phase; /* of the turn's text */
    bool keeps_ids;   /* items may be sent with their ids, as only calls follow the reasoning */
    /* The model returns its reasoning only when asked to. Stored so that other replicas know. */
    bool model_hides_reasoning;
    enum turn_limit limit; /* in a rejected turn: the limit for the rest of its conversation */
    bool is_by_id;         /* stored under its first call's id, not under a digest */
    bool is_id_trusted;    /* the replica that stored the record trusted that id */
    size_t call_count;
    uint64_t calls_hash; /* the sum of the calls' hashes, or of their ids' hashes if `is_by_id` */
    struct prelude prelude;
    /* A hash of the request's tool definitions if the call ids are distrusted; otherwise 0. It
     * tells apart conversations that differ only in their tools, which can hold an end user's data.
     * The key cannot include the tools, since many applications omit them when sending results. */
    uint64_t tools_hash;
    struct slice items;
};

/* Where an item belongs in its turn. */
enum { POSITION_TEXT, POSITION_CALL /* plus the call's index */ };

/* A reasoning item, to be sent before the message or call at `position`. If `json` is empty, this
 * is not a reasoning item, and `id` is the id of that message or call. */
struct record_item {
    size_t position;
    struct slice id;   /* may be empty; needs no escaping */
    struct slice json; /* an object without `id` */
};

void record_write(struct buf *out, struct record record);

/* Appends an item to a record's `items`; call in order of position. An id that is too long or needs
 * escaping is left out. */
void record_write_item(struct buf *out, struct record_item item);

/* Whether untrusted bytes are a well-formed record of this version. A record that passes cannot
 * inject anything but reasoning into a request. */
bool record_is_valid(struct slice bytes);

/* `bytes` must be a valid record, and the result points into them. */
struct record record_read(struct slice bytes);

bool record_has_reasoning(struct record record);

/* Moves the first of `*items` into `*item`, if that item belongs at or before `position`. */
bool record_take_item(struct slice *items, size_t position, struct record_item *item);
