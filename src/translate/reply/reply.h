/* Translates Responses replies, one for each choice, into one Chat reply. It does no I/O. The input
 * and the output can each be an object or a stream. */
#pragma once

#include "translate/reply/summary.h"
#include "translate/reply_spec.h"
#include "json/api_error.h"

struct budget;
struct carry;
struct reply;

enum reply_state {
    REPLY_OPEN,
    REPLY_AWAITS_USAGE, /* the answer is complete, but usage has not come yet */
    REPLY_DONE,
    REPLY_FAILED,
};

/* `{0}` gives the defaults. */
struct reply_options {
    int64_t now;           /* Unix time, for a server that gives none */
    size_t max_held;       /* fail rather than hold more bytes; 0 for no limit */
    struct carry *carry;   /* where reasoning is stored; may be NULL */
    struct budget *memory; /* for parsing; NULL for no limit */
    /* The reply to an earlier attempt that was abandoned after it had sent heartbeats, or NULL. The
     * new reply continues that attempt's stream to the client. */
    const struct reply *continues;
};

/* Borrows `spec`. */
struct reply *reply_new(const struct reply_spec *spec, const struct reply_options *options);
void reply_free(struct reply *reply);

/* Feeds more of the body of the 2xx reply for choice `index`. The body may be split anywhere. */
void reply_feed(struct reply *reply, size_t index, struct slice bytes);

/* Ends the body of choice `index`. `failure` is NULL, or says why the body was cut short or never
 * came. */
void reply_end(struct reply *reply, size_t index, const struct api_error *failure);

/* Stops waiting for usage, and ends the reply without it. */
void reply_give_up_usage(struct reply *reply);

enum reply_state reply_state(const struct reply *reply);

/* reply_has_all(): the choice's response has been read to its end. reply_wants_more(): the choice
 * needs more input. */
bool reply_has_all(const struct reply *reply, size_t choice);
bool reply_wants_more(const struct reply *reply, size_t choice);

/* The output that is ready to send: whole chunks, or at the end the whole object. The caller
 * empties the buffer. */
struct buf *reply_output(struct reply *reply);

/* Appends an empty chunk to a stream's output. Appends nothing if the reply is over, or if the
 * chunk would need the id of a stored response and that id has not come yet. */
void reply_put_heartbeat(struct reply *reply);

/* The error, in state REPLY_FAILED. The caller sends it as an HTTP error or as the last event. */
struct api_error *reply_error(struct reply *reply);

/* Appends the event that ends a stream which has failed. */
void reply_put_error_event(const struct api_error *error, struct buf *out);

/* The bytes that the reply holds, plus the copy that will be made when it is sent. */
size_t reply_memory_needed(const struct reply *reply);

#define FORMAT_IGNORED_CODE "response_format_ignored"

enum {
    REPLY_BROKE_FORMAT = 1,    /* an answer is not the JSON that was asked for */
    REPLY_DISOWNED_FORMAT = 2, /* the response says that its format is text */
    REPLY_LACKS_LOGPROBS = 4,  /* an answer has ended without the logprobs that were asked for */
};

/* The ways in which the server has ignored the request, as REPLY_ bits from above. */
unsigned reply_ignored(const struct reply *reply);

/* Whether the server has acknowledged the requested JSON format. */
bool reply_acknowledges_format(const struct reply *reply);

/* Whether reasoning is using up, or has used up, a token limit meant for the answer alone. */
bool reply_needs_allowance(const struct reply *reply);

/* Whether anything read so far shows that the model reasons. */
bool reply_shows_reasoning(const struct reply *reply);

/* Whether the tokens that were added to the limit for reasoning were wasted: the model did not
 * reason, and spent them on text that the proxy had to cut. */
bool reply_wastes_allowance(const struct reply *reply);

void reply_summarise(const struct reply *reply, struct reply_summary *summary);
