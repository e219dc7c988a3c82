/* What is kept of one turn, as bytes that are the same in memory and in the shared store.
 *
 *   record: version, kind, phase, flags (a byte each), and then its items
 *   item:   position (4 bytes), JSON size (4), id size (1), the id, the JSON
 *
 * Numbers are little-endian. Any change needs a new version, since replicas of two releases may
 * share a store. */
#pragma once

#include "base/buf.h"
#include "translate/phase.h"

enum { RECORD_VERSION = 1, MAX_RECORD_SIZE = 4 * 1024 * 1024 };

enum record_kind {
    RECORD_WHOLE,      /* all of the turn's reasoning, which may be none */
    RECORD_UNUSABLE,   /* only its phase, since some reasoning cannot be sent back */
    RECORD_REJECTED,   /* nothing, since the upstream has rejected it */
    RECORD_IDS_REUSED, /* nothing, since several turns had these call ids */
    RECORD_KIND_COUNT
};

struct record {
    enum record_kind kind;
    enum phase phase; /* of the turn's text */
    bool keeps_ids;   /* only calls follow its reasoning, which may then be sent with its ids */
    /* The model gives its reasoning only when asked. Other replicas learn that from here. */
    bool model_hides_reasoning;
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

/* Write the header first, and then the items in order. An id that could not be sent is left out. */
void record_write_header(struct buf *out, struct record record);
void record_write_item(struct buf *out, struct record_item item);

/* Whether untrusted bytes are a record of this version that can add only reasoning to a request. */
bool record_is_valid(struct slice bytes);

/* Borrows bytes that are valid. */
struct record record_read(struct slice bytes);

bool record_has_reasoning(struct record record);

/* Takes the first of a record's items, if it belongs at or before `position`. */
bool record_take_item(struct slice *items, size_t position, struct record_item *item);
