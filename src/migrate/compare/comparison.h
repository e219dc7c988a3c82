/* A comparison handles one request, making one call at a time until it has a verdict and scores. A
 * runner drives many comparisons on one event loop, and paces their calls after a 429. */
#pragma once

#include "migrate/compare/assess.h"
#include "migrate/compare/call.h"
#include "migrate/compare/grading/grade.h"
#include "migrate/compare/request_spec.h"

struct comparison;

/* These are called from the loop, never from inside a comparison_*() function. */
struct runner_events {
    /* Called before each attempt, which will take `calls` upstream calls. Returning false ends the
     * comparison without a verdict. */
    bool (*may_call)(void *context, size_t calls);
    /* Optional. Called after each reply is added to the comparison's samples. */
    void (*replied)(void *context, const struct comparison *comparison, size_t party,
                    const json *reply);
    /* A comparison's last event. The callback must free the comparison. */
    void (*ended)(void *context, struct comparison *comparison, bool assessed);
};

/* Set the members up to `context`, and then call runner_open(). */
struct runner {
    size_t first_round; /* this and `requests` are as in struct assessor */
    size_t requests;
    const struct runner_events *events;
    void *context;
    struct transport *transport;
    struct quirks *quirks;
    struct assessor *assessor;
    struct link comparisons;
    size_t running;
    bool halted;
    struct pace pace;
    uint64_t answered[PARTY_COUNT]; /* calls that succeeded */
};

struct comparison {
    /* Set by comparison_new(). */
    struct request_spec specs[PARTY_COUNT]; /* the judge's spec has no body */
    struct secrets secrets;
    const json *request;
    struct slice models[SIDE_COUNT];
    struct buf side_effect; /* if not empty, the field or tool for which the request is skipped */
    uint64_t fingerprint;

    /* The request's position, id and expected answer in the input. Set by the caller. */
    size_t line;
    size_t index;
    struct buf id;
    struct grade grade;
    /* An earlier run supplied the old reply, so the old side was not called. */
    bool has_earlier_reply;
    struct slice recording; /* a captured reply to use if the old side fails; may be empty */

    struct arena arena;
    struct samples samples;
    struct assessment assessment;
    struct buf sent;  /* the body that was last sent to the Responses endpoint */
    bool is_assessed; /* only the scores are still to come */

    struct runner *runner;
    struct link link;
    struct timer timer;
    size_t party; /* the party that is being called */
    struct call call;
};

/* Takes over the contents of `specs`, and calls request_spec_prepare() on the old and new sides'
 * specs. */
struct comparison *comparison_new(struct request_spec specs[static PARTY_COUNT]);

/* How many upstream calls one reply takes: the Responses API needs one for each choice. */
size_t comparison_calls_per_reply(const struct comparison *comparison, size_t party);

/* Adds a copy of a reply, as sample_write() wrote it. Call this before comparison_start(). */
const json *comparison_add_reply(struct comparison *comparison, size_t party, struct slice reply);

/* Writes `sent`, with keys redacted, as the member "translated". */
void comparison_put_sent(const struct comparison *comparison, struct buf *out);

void comparison_start(struct comparison *comparison, struct runner *runner);

/* Also cancels a call in flight. */
void comparison_free(struct comparison *comparison);

void runner_open(struct runner *runner, struct loop *loop, const struct pool_options *options);

/* Starts no further call. Each comparison ends when its call does, or at once if it has none. */
void runner_halt(struct runner *runner);

/* Frees the comparisons that are still running, without any event. */
void runner_close(struct runner *runner);
