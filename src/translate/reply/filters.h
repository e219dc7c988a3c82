/* The filters between reader and writer, in the order in which they are chained. To release a
 * filter, call its `free_state`, free its `held`, and then alloc_free() the filter. */
#pragma once

#include "translate/carry/carry.h"
#include "translate/reply/envelope.h"
#include "translate/reply/turn.h"
#include "translate/reply_spec.h"

/* Holds back messages of phase "commentary". They are dropped if an answer follows, and passed on
 * if a tool call or the end of the turn comes first. */
struct turn_stage *commentary_filter_new(void);

/* Some servers send an answer as several messages, each a longer copy of the one before. This
 * filter merges such a message into the earlier one, and passes on only the new text. */
struct turn_stage *copy_filter_new(void);

/* Ends the turn where its text exceeds a limit on visible tokens. */
struct turn_stage *token_limit_new(size_t tokens);

/* Concatenates the messages into one `content`, and shifts their citations' offsets to match. With
 * `first_answer_only`, later answers are dropped, since they would make JSON output invalid. */
struct turn_stage *message_joiner_new(bool first_answer_only);

/* A stop sequence, prepared for a Knuth-Morris-Pratt search. */
struct stop_pattern {
    struct slice text;
    const uint32_t *fallback;
};

struct stop_pattern stop_pattern_make(struct arena *arena, struct slice text);

/* Ends the turn before the first stop sequence in its content. Borrows the patterns. */
struct turn_stage *stop_filter_new(const struct stop_pattern *patterns, size_t count);

/* Checks that the content is the requested JSON, and reports the result in the TURN_END event. A
 * stream is held back until its first character shows that it may be JSON. Borrows its
 * arguments. */
struct turn_stage *format_check_new(const struct reply_spec *spec, const struct envelope *envelope,
                                    struct claim *memory);

/* Stores the turn's reasoning for later requests. This filter comes last, because those requests
 * identify the turn by the text and calls that the client received. */
struct turn_stage *reasoning_recorder_new(struct carry *carry, bool legacy_functions);
