/* One request's comparison. It makes one call at a time, until the judge has heard enough. */
#pragma once

#include "migrate/compare/errand.h"
#include "migrate/compare/judge.h"
#include "migrate/compare/sample.h"

struct trial;

/* All are called from the loop, never from inside a trial function. */
struct bench_events {
    /* Asked before each try, which costs that many calls. False ends the trial unjudged. */
    bool (*may_call)(void *context, size_t calls);
    /* A reply has joined the samples. May be NULL. */
    void (*replied)(void *context, const struct trial *trial, enum side side, const json *reply);
    /* The last call; the trial is the receiver's to free. */
    void (*ended)(void *context, struct trial *trial, bool judged);
};

/* What the trials of one thread share. Set the first four members and list_init() the list. */
struct bench {
    struct transport *transport;
    size_t first_round;
    const struct bench_events *events;
    void *context;
    struct link trials;
    size_t running;
    bool halted;
    int64_t paused_until;          /* after a 429, nobody calls before this */
    int64_t spacing;               /* between calls since then; each reply shortens it */
    uint64_t answered[SIDE_COUNT]; /* calls that succeeded */
};

struct trial {
    /* Fixed by trial_new(). */
    struct errand errands[SIDE_COUNT];
    struct secrets secrets;
    const json *request;
    struct buf culprit; /* if not empty, why the request is skipped */
    uint64_t fingerprint;

    /* Where the request comes from; the owner's to set. */
    size_t line;
    size_t index;
    struct buf id;

    struct arena arena;
    struct samples samples;
    struct judgement judgement;

    struct bench *bench;
    struct link link;
    struct timer timer;
    struct call {
        enum side side;
        unsigned attempts; /* 0 between replies */
        unsigned setbacks; /* those attempts that count towards giving up */
        uint64_t answered; /* the bench's figure at the last attempt */
        struct bridge *bridge;
        struct outcome outcome;
        struct sample sample;
        size_t received;
    } call;
};

/* Takes the errands' contents and guards them. */
struct trial *trial_new(struct errand errands[static SIDE_COUNT]);

/* The upstream calls behind one reply. */
size_t trial_calls_a_reply(const struct trial *trial, enum side side);

/* Copies a reply, as sample_write() wrote it, that is paid for already. Call it before the start.
 */
const json *trial_add_reply(struct trial *trial, enum side side, struct slice reply);

void trial_start(struct trial *trial, struct bench *bench);

/* Cancels what still runs. */
void trial_free(struct trial *trial);

/* No further call starts. Trials end as their calls do, or at once if they were waiting. */
void bench_halt(struct bench *bench);
