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
    bool keeps_ids;   /* only calls follow the reasoning, so items may be sent with their ids */
    /* The model returns its reasoning only when asked to. This flag tells other replicas. */
    bool model_hides_reasoning;
    enum turn_limit limit; /* in a rejected turn: the limit for the rest of its conversation */
    bool is_by_id;         /* stored under its first call's id, not under a digest */
    bool is_id_trusted;    /* the replica that stored the record trusted that id */
    size_t call_count;
    uint64_t calls_hash; /* the sum of a hash of each call, or of each id if `is_by_id` */
    struct prelude prelude;
    /* Set if another conversation may have the same call ids; otherwise 0. Such a conversation may
     * differ only in its tool definitions, which can hold an end user's data. The tools are not
     * part of the key, since many applications leave them out when they send the results. */
    uint64_t tools_hash;
    struct slice items;
};

/* Where an item belongs in its turn. */
enum { POSITION_TEXT, POSITION_CALL /* plus the call's index */ };

/* A reasoning item, to be sent before the message or call at `position`. If `json` is empty, the
 * item only holds the id of that message or call. */
struct record_item {
    size_t position;
    struct slice id;   /* may be empty; needs no escaping */
    struct slice json; /* an object without `id` */
};

void record_write(struct buf *out, struct record record);

/* Appends an item to a record's `items`; call in order of position. An id that is too long or needs
 * escaping is left out. */
void record_write_item(struct buf *out, struct record_item item);

/* Whether untrusted bytes are a well-formed record of this version, which can add nothing but
 * reasoning to a request. */
bool record_is_valid(struct slice bytes);

/* `bytes` must be a valid record, and the result points into them. */
struct record record_read(struct slice bytes);

bool record_has_reasoning(struct record record);

/* Takes the first of a record's items, if it belongs at or before `position`. */
bool record_take_item(struct slice *items, size_t position, struct record_item *item);
