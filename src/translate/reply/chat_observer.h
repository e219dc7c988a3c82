/* Reads usage, finish reasons and refusals from a reply of the upstream's Chat endpoint while it is
 * relayed. It allocates nothing and cannot fail: what it cannot read is missing from the summary.
 */
#pragma once

#include "translate/reply/summary.h"
#include "translate/reply_spec.h"
#include "translate/sse.h"

enum { OBSERVED_DEPTH = 5, OBSERVED_TOKEN_LEN = SUMMARY_TEXT_SIZE };

/* The position in one JSON document: the object, or an event's data. */
struct chat_document {
    uint8_t places[OBSERVED_DEPTH]; /* what each open container is, from the outermost */
    uint8_t depth;
    size_t ignored_depth; /* open containers, inside those, that hold nothing of interest */
    uint8_t member;       /* the place of the value that comes next */
    bool in_string;
    bool escaped;
    uint8_t token_size;
    char token[OBSERVED_TOKEN_LEN]; /* the start of the latest string or number */
    size_t choice_index;
    uint8_t choice_ending;
    struct usage usage;
};

/* `{0}` is the start of a reply. Only `has_output` is public. */
struct chat_observer {
    bool has_output; /* text, reasoning or a call has been seen, not just a role */
    enum body_form form;
    uint8_t line_size; /* of the current line, counted only as far as the end of "data:" */
    bool is_other_line;
    bool after_cr;
    bool in_event;
    struct chat_document document;
    struct reply_summary summary; /* without the finishes and refusals, which `endings` has */
    uint8_t endings[MAX_CHOICES];
};

/* More of the body, an object or an event stream; it may end anywhere. */
void chat_observer_feed(struct chat_observer *observer, struct slice bytes);

/* What has been seen so far. */
void chat_observer_summarise(const struct chat_observer *observer, struct reply_summary *summary);
