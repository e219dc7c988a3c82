/* The stages between reader and writer, in their order. Each starts zeroed but for its `stage` and
 * the members that are marked as given. */
#pragma once

#include "translate/carry/carry.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* Notes the reasoning that leads to tool calls, and keeps it for their return. */
struct keeper {
    struct turn_stage stage;
    struct carry *carry; /* given */
    bool legacy;         /* given: the client sees one call, and not its id */
    struct buf thoughts;
    VEC(struct call_print) calls;
    enum phase phase;
    bool incomplete; /* some reasoning came in no form that could be sent back */
};

void keeper_take(struct turn_stage *stage, const struct turn_event *event);

/* Holds commentary back: an answer replaces it; a tool call, or an end without one, releases it. */
struct commentary {
    struct turn_stage stage;
    enum { COMMENTARY_HELD, COMMENTARY_DROPPED, COMMENTARY_SHOWN } state;
    struct buf held;
};

void commentary_take(struct turn_stage *stage, const struct turn_event *event);

/* Ends the turn at a token limit that is too low for the upstream, counting a delta as a token. */
struct cap {
    struct turn_stage stage;
    size_t left; /* given */
    bool ended;
    struct buf logprobs; /* of the text that comes next */
};

void cap_take(struct turn_stage *stage, const struct turn_event *event);

/* Makes one content of several messages, and moves their citations to match. */
struct layout {
    struct turn_stage stage;
    bool one_answer; /* given: a second would break the JSON */
    bool answered;
    size_t current;
    size_t characters;
    VEC(size_t) starts; /* by message: where its text begins, or SIZE_MAX */
};

void layout_take(struct turn_stage *stage, const struct turn_event *event);

/* A stop sequence, prepared for a Knuth-Morris-Pratt search. */
struct stop_pattern {
    struct slice text;
    const uint32_t *fallback;
};

struct stop_pattern stop_pattern_make(struct arena *arena, struct slice text);

/* Ends the turn before the first stop sequence in its content. Offsets count the content's bytes.
 */
struct stop {
    struct turn_stage stage;
    const struct stop_pattern *patterns; /* given */
    size_t pattern_count;                /* given */
    size_t matched[MAX_STOPS];           /* how much of each the text so far ends with */
    bool found;
    size_t found_at;
    bool ended;
    size_t released;
    struct buf held;        /* text after `released` that may yet turn out to be a stop */
    struct buf logprobs;    /* events for that text, each with its offset as `index` */
    size_t logprobs_passed; /* bytes at their front that have been passed on */
    size_t next_token;
};

void stop_take(struct turn_stage *stage, const struct turn_event *event);
