/* The aspects in which some of a request's replies differ from others. */
#pragma once

#include "migrate/compare/aspects.h"
#include "migrate/compare/evidence.h"

/* Replies in the form of results.jsonl; at most MAX_REPLIES in all. */
struct samples {
    VEC(const json *) of[SIDE_COUNT];
};

/* Each array has `count` items: one an aspect, structure before prose, and terms last. */
struct contrast {
    struct arena arena;
    size_t count;
    size_t first_term;
    struct varied *varied;
    struct distances *distances;
    bool *confirmed; /* all false at first */
};

/* Borrows the request and the replies. */
void contrast_find(struct contrast *contrast, const json *request, const struct samples *samples);

/* Sets `confirmed`, by evidence_weigh(), whose result it returns. A term confirms its text. */
double contrast_weigh(struct contrast *contrast);

/* Puts the `differences` of a result, and returns the cause of the first; CAUSE_COUNT for none. */
enum cause contrast_put(const struct contrast *contrast, struct buf *out);

void contrast_free(struct contrast *contrast);
