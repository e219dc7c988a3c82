/* Responses replies in, one for each choice; one Chat reply out. No I/O.
 * Either form upstream, an object or events, gives either form downstream. */
#pragma once

#include "translate/reply/summary.h"
#include "translate/reply_spec.h"
#include "json/api_error.h"

struct budget;
struct carry;
struct reply;

enum reply_state {
    REPLY_OPEN,
    REPLY_AWAITS_USAGE, /* every choice was ended here, and only the upstream's totals are missing
                         */
    REPLY_DONE,
    REPLY_FAILED,
};

/* `{0}` will do. */
struct reply_options {
    int64_t now;           /* Unix time, for a server that gives none */
    size_t max_held;       /* fail rather than hold more bytes; 0 for no limit */
    struct carry *carry;   /* where reasoning is kept; NULL for nowhere */
    struct budget *memory; /* for parsing; NULL for no limit */
};

/* Borrows the rules. */
struct reply *reply_new(const struct reply_spec *spec, const struct reply_options *options);
void reply_free(struct reply *reply);

/* More of the body of the successful HTTP reply for choice `index`; it may end anywhere. */
void reply_feed(struct reply *reply, size_t index, struct slice bytes);

/* That body has ended: whole if `failure` is NULL. A choice that never had one fails here too. */
void reply_end(struct reply *reply, size_t index, const struct api_error *failure);

/* Stops waiting for usage, and ends the reply without it. */
void reply_give_up_usage(struct reply *reply);

enum reply_state reply_state(const struct reply *reply);

/* Whether a choice's upstream has said all it had to say, and whether more of it is of any use. */
bool reply_has_all(const struct reply *reply, size_t choice);
bool reply_wants_more(const struct reply *reply, size_t choice);

/* What there is to send: whole chunks, or at the end the object. The caller empties it. */
struct buf *reply_output(struct reply *reply);

/* After a failure. It is not in the output: the caller knows whether a status can still be sent. */
struct api_error *reply_error(struct reply *reply);

/* Appends the event that ends a stream which has failed. */
void reply_put_error_event(const struct api_error *error, struct buf *out);

/* The bytes that it holds. */
size_t reply_held(const struct reply *reply);

/* Whether the model reasoned, and gave none of it in a form that could be sent back. */
bool reply_lacked_reasoning(const struct reply *reply);

void reply_summarise(const struct reply *reply, struct reply_summary *summary);
