/* The filters between reader and writer, in the order in which they are chained. To release one,
 * call its `free_state`, free `held`, and then alloc_free() it. */
#pragma once

#include "translate/carry/carry.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* Holds back messages of phase "commentary". They are dropped if an answer follows, and passed on
 * if a tool call or the end of the turn comes first. */
struct turn_stage *commentary_filter_new(void);

/* Ends the turn where its text passes a limit on visible tokens. If the client `streams`, it holds
 * text back as little as it can. */
struct turn_stage *token_limit_new(size_t tokens, bool streams);

/* Joins the messages into one content, and shifts their citations' offsets to match. With
 * `first_answer_only` later answers are dropped, since they would make JSON output invalid. */
struct turn_stage *message_joiner_new(bool first_answer_only);

/* A stop sequence, prepared for a Knuth-Morris-Pratt search. */
struct stop_pattern {
    struct slice text;
    const uint32_t *fallback;
};

struct stop_pattern stop_pattern_make(struct arena *arena, struct slice text);

/* Ends the turn before the first stop sequence in its content. Borrows the patterns. */
struct turn_stage *stop_filter_new(const struct stop_pattern *patterns, size_t count);

/* Stores the turn's reasoning for later requests. It comes last, because they will name the turn by
 * what the client has seen of it. */
struct turn_stage *reasoning_recorder_new(struct carry *carry, bool legacy_functions);
