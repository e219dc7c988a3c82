/* A reply taken apart into the things in which it can differ from another: its status, its finish
 * reason, the value at each JSON path and so on. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "migrate/compare/verdict.h"
#include "migrate/compare/words.h"

struct aspect {
    uint64_t key; /* the same for this aspect of every reply */
    enum cause cause;
    const struct aspect *parent; /* if that differs, this difference is a mere consequence */
    size_t depth;
    size_t sample;      /* which reply it is from */
    size_t order;       /* in which it was found */
    struct slice step;  /* what it adds to its parent's path */
    struct slice shown; /* to people */
    bool is_fault;      /* it breaks what the request asked for */
    bool is_term;       /* it says only that its parent's text has a certain word */

    /* What is compared. */
    enum json_kind kind;
    struct slice text;
    struct words words;
    const json *number;
};

typedef VEC(const struct aspect *) aspects;

/* Appends the aspects of `reply`, which is in the form of results.jsonl and answers `request`. */
void aspects_add(aspects *list, struct arena *arena, const json *request, const json *reply,
                 size_t sample);

/* From 0, which only equals have, to 1. NULL is a reply that lacks the aspect. */
double aspect_distance(const struct aspect *a, const struct aspect *b);

void aspect_add_path(const struct aspect *aspect, struct buf *out);
