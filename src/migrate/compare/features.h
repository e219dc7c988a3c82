/* Breaks a reply into features, the respects in which it can differ from another reply: its status,
 * its finish reason, the value at each JSON path, and so on. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "migrate/compare/text/prose.h"
#include "migrate/compare/verdict.h"

struct feature {
    uint64_t key; /* identifies the same feature across replies */
    enum cause cause;
    /* If the parent differs too, a difference in this feature is only a consequence. */
    const struct feature *parent;
    size_t depth;
    size_t sample;      /* the index of the reply that has this feature */
    size_t order;       /* its index in the list of features */
    struct slice step;  /* the part of the path after the parent's */
    struct slice shown; /* its value, as results show it */
    bool is_violation;  /* the text is not the JSON, or breaks the schema, that was requested */
    bool is_prose;      /* a long text; unlike a label, it need not match exactly */

    /* The value that is compared. */
    enum json_kind kind;
    struct slice text;
    struct prose prose;
    const json *number;
};

typedef VEC(const struct feature *) features;

/* Appends the features of `reply`, which is in the form of results.jsonl and answers `request`. */
void features_add(features *list, struct arena *arena, const json *request, const json *reply,
                  size_t sample);

/* From 0 (equal) to 1 (nothing in common). NULL stands for a reply that lacks the feature. */
double feature_distance(const struct feature *a, const struct feature *b);

void feature_add_path(const struct feature *feature, struct buf *out);
