/* Reads usage, finish reasons and refusals from a Chat endpoint's reply while the reply is relayed.
 * It allocates nothing and cannot fail: anything unreadable is just missing from the summary. */
#pragma once

#include "translate/reply/summary.h"
#include "translate/reply_spec.h"
#include "translate/sse.h"

enum { OBSERVED_DEPTH = 5, OBSERVED_TOKEN_LEN = SUMMARY_TEXT_SIZE };

/* The scanner's position in one JSON document: a whole completion, or one event's data. */
struct chat_document {
    uint8_t places[OBSERVED_DEPTH]; /* an enum place for each open container, outermost first */
    uint8_t depth;
    size_t ignored_depth; /* the number of open containers beyond `places`, which are skipped */
    uint8_t member;       /* the enum place of the next value */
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
    uint8_t line_size; /* the bytes seen of the current line, up to the length of "data:" */
    bool is_other_line;
    bool after_cr;
    bool in_event;
    struct chat_document document;
    struct reply_summary summary; /* finishes and refusals are not here, but in `endings` */
    uint8_t endings[MAX_CHOICES];
};

/* Scans more of the body, which is an object or an event stream and may be split anywhere. */
void chat_observer_feed(struct chat_observer *observer, struct slice bytes);

/* Summarises the reply so far. */
void chat_observer_summarise(const struct chat_observer *observer, struct reply_summary *summary);
