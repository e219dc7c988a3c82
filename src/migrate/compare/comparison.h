/* The comparison of one request: it makes one call at a time until the judge has a verdict. A
 * runner drives many comparisons on one event loop, and paces their calls after a 429. */
#pragma once

#include "migrate/compare/assess.h"
#include "migrate/compare/request_spec.h"
#include "migrate/compare/sample.h"

struct comparison;

/* These are called from the loop, never from inside a comparison_*() function. */
struct runner_events {
    /* Asked before each attempt, which takes `calls` upstream calls. False ends the comparison
     * without a verdict. */
    bool (*may_call)(void *context, size_t calls);
    /* A reply has been added to the samples. May be NULL. */
    void (*replied)(void *context, const struct comparison *comparison, size_t party,
                    const json *reply);
    /* The last event of a comparison, which the receiver must free. */
    void (*ended)(void *context, struct comparison *comparison, bool assessed);
};

/* Set the members up to `context`, and then call runner_open(). */
struct runner {
    size_t first_round; /* this and `requests` are as in struct assessor */
    size_t requests;
    const struct request_spec *judge; /* where and how to ask about meaning; may be NULL */
    const char *judge_model;
    const struct runner_events *events;
    void *context;
    struct transport *transport;
    struct quirks *quirks;
    struct assessor *assessor;
    struct link comparisons;
    size_t running;
    bool halted;
    int64_t paused_until;           /* after a 429, no call starts before this time */
    int64_t spacing;                /* the gap between calls after a 429; each reply shortens it */
    uint64_t answered[PARTY_COUNT]; /* calls that succeeded */
};

struct comparison {
    /* Set by comparison_new(). */
    struct request_spec specs[SIDE_COUNT];
    struct secrets secrets;
    const json *request;
    struct slice models[SIDE_COUNT];
    struct buf side_effect; /* if not empty, the field or tool for which the request is skipped */
    uint64_t fingerprint;

    /* Where the request is in the input. Set by the caller. */
    size_t line;
    size_t index;
    struct buf id;

    struct arena arena;
    struct samples samples;
    struct assessment assessment;

    struct runner *runner;
    struct link link;
    struct timer timer;
    struct call { /* the reply that is being fetched */
        size_t party;
        unsigned attempts; /* 0 between replies */
        unsigned failures; /* the failed attempts that count towards giving up */
        unsigned limited;  /* the attempts that met a 429 */
        uint64_t answered; /* the runner's `answered` at the previous attempt */
        struct bridge *bridge;
        struct outcome outcome;
        struct sample sample;
        size_t received;
    } call;
};

/* Takes over the contents of both specs, and calls request_spec_prepare() on them. */
struct comparison *comparison_new(struct request_spec specs[static SIDE_COUNT]);

/* How many upstream calls one reply takes: the Responses API needs one for each choice. */
size_t comparison_calls_per_reply(const struct comparison *comparison, size_t party);

/* Adds a copy of a reply, as sample_write() wrote it. Call it before comparison_start(). */
const json *comparison_add_reply(struct comparison *comparison, size_t party, struct slice reply);

void comparison_start(struct comparison *comparison, struct runner *runner);

/* Also cancels a call in flight. */
void comparison_free(struct comparison *comparison);

void runner_open(struct runner *runner, struct loop *loop, const struct pool_options *options);

/* Starts no further call. Each comparison ends when its call does, or at once if it has none. */
void runner_halt(struct runner *runner);

/* Frees the comparisons that are still running, without any event. */
void runner_close(struct runner *runner);
