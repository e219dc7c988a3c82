/* Reads one Responses reply, which is an object or an event stream, and produces turn events. */
#pragma once

#include "base/budget.h"
#include "translate/reply/envelope.h"
#include "translate/reply/items.h"
#include "translate/sse.h"
#include "json/api_error.h"

struct reader;

/* The reader's links to its owner. */
struct reader_owner {
    const bool *was_cut; /* whether a filter has ended the answer */
    /* Replaces the filters and the writer with new ones, so that the turn can be read again. Used
     * only if the client does not stream. */
    void (*restart)(struct reader *reader);
};

/* Must be zeroed before reader_init(), and not moved afterwards. */
struct reader {
    struct turn_stage stage; /* the caller sets its `next` */
    struct reader_owner owner;
    struct envelope *envelope;
    struct claim memory; /* for the JSON being parsed; the caller may set its budget */
    enum body_form form;
    bool finished; /* the turn's end has been passed on */
    int64_t events;
    int64_t last_number;       /* the latest sequence_number that was checked */
    int64_t last_numbered;     /* the value of `events` at that check; 0 before the first */
    bool may_be_damaged;       /* sequence numbers suggest lost, repeated or reordered events */
    struct buf filter_results; /* Azure's filter results on the output, as JSON */
    struct buf object;
    struct sse_reader sse;
    struct arena scratch;
    struct items items;
};

void reader_init(struct reader *reader, const struct reply_spec *spec, struct envelope *envelope,
                 struct reader_owner owner);

/* reader_feed() consumes `bytes`, which may be split anywhere, up to the end of the next event.
 * Both functions return false, and set `error`, if the reply has failed. */
bool reader_feed(struct reader *reader, struct slice *bytes, struct api_error *error);
bool reader_end(struct reader *reader, struct api_error *error);

/* Whether the upstream has contradicted text that was passed on. If so, sets the error. */
bool reader_is_contradicted(const struct reader *reader, struct api_error *error);

/* The memory that the reader holds, in bytes. */
size_t reader_held(const struct reader *reader);

void reader_free(struct reader *reader);
