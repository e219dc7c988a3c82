/* The record of one turn, as bytes that are the same in memory and in the shared store.
 *
 *   record: version, kind, phase, limit, flags (a byte each), call count (4), calls' hash (8),
 *           prelude (8, 4 and 4), and then its items
 *   item:   position (4 bytes), JSON size (4), id size (1), the id, the JSON
 *
 * Numbers are little-endian. Any change needs a new version, since replicas of two releases may
 * share a store. */
#pragma once

#include "base/buf.h"
#include "translate/phase.h"

enum { RECORD_VERSION = 2, MAX_RECORD_SIZE = 4 * 1024 * 1024 };

enum record_kind {
    RECORD_WHOLE,         /* all of the turn's reasoning, which may be none */
    RECORD_UNUSABLE,      /* only its phase, since some reasoning cannot be sent back */
    RECORD_REJECTED,      /* nothing, since the upstream has rejected it */
    RECORD_ID_DISTRUSTED, /* nothing, since this call id may name several turns */
    RECORD_KIND_COUNT
};

/* How many earlier turns may have their reasoning in a request. */
enum turn_limit { LIMIT_NONE, LIMIT_NEWEST_TURN, LIMIT_NO_TURNS };

/* A rough outline of the conversation before a turn. `{0}` matches any conversation. */
struct prelude {
    uint64_t user_text_hash;
    uint32_t user_messages;
    uint32_t calls;
};

struct record {
    enum record_kind kind;
    enum phase phase; /* of the turn's text */
    bool keeps_ids;   /* only calls follow its reasoning, which may then be sent with its ids */
    /* The model gives its reasoning only when asked. Other replicas learn that from here. */
    bool model_hides_reasoning;
    enum turn_limit limit; /* for the conversation of a rejected turn */
    bool is_by_id;         /* its key is its first call's id, and not a digest */
    bool is_id_trusted;    /* by the replica that kept it */
    size_t call_count;
    uint64_t calls_hash; /* the sum of a hash of each call, or of each id if `is_by_id` */
    struct prelude prelude;
    struct slice items;
};

/* Where an item belongs in its turn. */
enum { POSITION_TEXT, POSITION_CALL /* plus the call's index */ };

/* A reasoning item that goes before its position; or, without JSON, only the id of the message or
 * call at that position. */
struct record_item {
    size_t position;
    struct slice id;   /* may be empty; needs no escaping */
    struct slice json; /* an object without `id` */
};

void record_write(struct buf *out, struct record record);

/* Appends to a record's `items`, in order. An id that could not be sent is left out. */
void record_write_item(struct buf *out, struct record_item item);

/* Whether untrusted bytes are a record of this version that can add only reasoning to a request. */
bool record_is_valid(struct slice bytes);

/* Borrows bytes that are valid. */
struct record record_read(struct slice bytes);

bool record_has_reasoning(struct record record);

/* Takes the first of a record's items, if it belongs at or before `position`. */
bool record_take_item(struct slice *items, size_t position, struct record_item *item);
