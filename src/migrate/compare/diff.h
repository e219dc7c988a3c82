/* The features and terms in which a request's replies are not all equal. */
#pragma once

#include "migrate/compare/features.h"
#include "migrate/compare/split.h"

/* Replies in the form that results.jsonl gives them. */
struct samples {
    VEC(const json *) of[PARTY_COUNT]; /* at most MAX_SIDE_REPLIES for a side */
    bool has_two_models;
    bool is_graded; /* the replies will get scores */
};

/* Whether the old side is a single reply from a capture. */
bool samples_are_recorded(const struct samples *samples);

enum question samples_question(const struct samples *samples);

/* One feature, across all the replies. In `in` and `between`, the old replies come first. */
struct varied {
    const struct feature *any; /* from any reply that has the feature */
    const struct feature **in; /* by reply; NULL where a reply lacks the feature */
    float *between;            /* the distance between each two replies, as a square matrix */
    bool is_everywhere;        /* every reply has the feature */
    bool confirmed;            /* the sides differ in this feature by more than chance */
    const struct varied_term *evidence[SIDE_COUNT]; /* a confirmed term that only this side has */
};

/* One term of a varied text, across all the replies. */
struct varied_term {
    struct split split;
    struct varied *text;
    const struct term *term; /* from the reply that gives the term its highest `kind` */
    /* A pair such as "is not" in "is not due", where the other replies have "is due". */
    bool is_insertion;
};

struct diff {
    struct arena arena;
    size_t replies[SIDE_COUNT];
    VEC(struct varied) features; /* in the order of enum cause */
    VEC(struct varied_term) terms;
    bool has_prose; /* in any reply */
};

/* Borrows the request and the replies. Each side must have a reply. If the sides use different
 * models, their wording always differs, so prose is not compared: it yields no terms, and its
 * distances are 0. */
void diff_find(struct diff *diff, const json *request, const struct samples *samples);
void diff_free(struct diff *diff);

/* With only one new reply, `new_new` is set to `old_old`. */
struct mean_distances {
    double old_old;
    double new_new;
    double new_old;
};

/* Uses only the first `old_count` old replies (at least 2) and the first `new_count` new ones. */
struct mean_distances diff_means(const struct diff *diff, const struct varied *feature,
                                 size_t old_count, size_t new_count);

/* Tests every feature and term. A feature is marked as confirmed if its corrected p-value, or that
 * of one of its terms, is at most `significance`. Returns the smallest p-value. */
double diff_test(struct diff *diff, double significance);
