#include "migrate/compare/diff.h"

#include <math.h>

#include "migrate/compare/reply.h"

/* Beyond this many varied features, the most deeply nested ones are left out. */
enum { MAX_VARIED = 4096 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

bool samples_are_recorded(const struct samples *samples) {
    return samples->of[SIDE_OLD].count && reply_is_recorded(samples->of[SIDE_OLD].items[0]);
}

enum question samples_question(const struct samples *samples) {
    return samples->has_two_models || samples_are_recorded(samples) ? QUESTION_NO_WORSE
                                                                    : QUESTION_SAME;
}

static size_t all_replies(const struct diff *diff) {
    return diff->replies[SIDE_OLD] + diff->replies[SIDE_NEW];
}

static void split_add(const struct diff *diff, struct split *split, size_t reply) {
    enum side side = reply < diff->replies[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
    split->members[side] |= UINT64_C(1) << (reply - side * diff->replies[SIDE_OLD]);
}

/* Sorts features from shallowest to deepest, with those that share a key next to each other. */
static int by_rank(const void *a, const void *b) {
    const struct feature *left = *(const struct feature *const *)a;
    const struct feature *right = *(const struct feature *const *)b;
    if (left->depth != right->depth)
        return ORDER(left->depth, right->depth);
    return left->key != right->key ? ORDER(left->key, right->key)
                                   : ORDER(left->order, right->order);
}

static int by_cause(const void *a, const void *b) {
    const struct feature *left = ((const struct varied *)a)->any;
    const struct feature *right = ((const struct varied *)b)->any;
    return left->cause != right->cause ? ORDER(left->cause, right->cause)
                                       : ORDER(left->order, right->order);
}

/* Strips Markdown emphasis from a label, as in **spam**, since that is only a matter of style. */
static struct slice without_emphasis(struct slice label) {
    label = slice_trim(label);
    while (label.size > 2 && strchr("*_`", *label.data) &&
           *label.data == label.data[label.size - 1])
        label = (struct slice){label.data + 1, label.size - 2};
    return label;
}

static double distance_between_models(const struct feature *a, const struct feature *b,
                                      bool is_prose) {
    bool is_alike =
        a && b && a->kind == b->kind &&
        (is_prose || (a->cause == CAUSE_TEXT &&
                      slice_equal(without_emphasis(a->text), without_emphasis(b->text))));
    return is_alike ? 0 : feature_distance(a, b);
}

static void keep_if_varied(struct diff *diff, const struct feature *any, const struct feature **in,
                           bool has_two_models) {
    size_t count = all_replies(diff);
    struct varied varied = {any, .is_everywhere = true};
    bool varies = false;
    bool is_prose = false;
    for (size_t at = 0; at < count; at++) {
        varies |= at && feature_distance(in[0], in[at]) > 0;
        varied.is_everywhere &= in[at] != NULL;
        is_prose |= in[at] && in[at]->is_prose;
    }
    diff->has_prose |= is_prose;
    if (!varies || diff->features.count == MAX_VARIED)
        return;
    size_t size = count * sizeof(const struct feature *);
    varied.in = memcpy(arena_alloc(&diff->arena, size), in, size);
    varied.between = arena_alloc(&diff->arena, count * count * sizeof *varied.between);
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column <= row; column++)
            varied.between[row * count + column] = varied.between[column * count + row] =
                (float)(has_two_models ? distance_between_models(in[row], in[column], is_prose)
                                       : feature_distance(in[row], in[column]));
    VEC_PUSH(&diff->features, varied);
}

/* One step of merging the replies' sorted terms: takes the smallest remaining key, and sets `found`
 * to each reply's term with that key, or NULL. Returns false at the end. */
static bool take_term(const struct varied *text, size_t count, size_t *taken,
                      const struct term **found) {
    const struct term *least = NULL;
    for (size_t at = 0; at < count; at++) {
        const struct feature *feature = text->in[at];
        found[at] =
            feature && taken[at] < feature->prose.count ? &feature->prose.terms[taken[at]] : NULL;
        if (found[at] && (!least || found[at]->key < least->key))
            least = found[at];
    }
    for (size_t at = 0; least && at < count; at++) {
        if (found[at] && found[at]->key == least->key)
            taken[at]++;
        else
            found[at] = NULL;
    }
    return least != NULL;
}

static bool is_insertion(const struct varied *text, size_t count, const struct term **found) {
    for (size_t having = 0; having < count; having++) {
        bool all_skip = found[having] && found[having]->skipping;
        for (size_t at = 0; all_skip && at < count; at++)
            all_skip = found[at] ||
                       (text->in[at] && prose_find(&text->in[at]->prose, found[having]->skipping));
        if (all_skip)
            return true;
    }
    return false;
}

static void add_terms(struct diff *diff, struct varied *text) {
    size_t count = all_replies(diff);
    size_t taken[MAX_REPLIES] = {0};
    const struct term *found[MAX_REPLIES];
    while (take_term(text, count, taken, found)) {
        struct varied_term varied = {.text = text,
                                     .is_insertion = is_insertion(text, count, found)};
        for (size_t at = 0; at < count; at++) {
            if (!found[at])
                continue;
            split_add(diff, &varied.split, at);
            if (!varied.term || found[at]->kind > varied.term->kind)
                varied.term = found[at];
        }
        VEC_PUSH(&diff->terms, varied);
    }
}

void diff_find(struct diff *diff, const json *request, const struct samples *samples) {
    *diff = (struct diff){0};
    features all = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        VEC_EACH(reply, &samples->of[side]) {
            features_add(&all, &diff->arena, request, *reply, all_replies(diff));
            diff->replies[side]++;
        }
    }
    if (!all.items)
        return;
    qsort(all.items, all.count, sizeof(const struct feature *), by_rank);
    for (size_t at = 0; at < all.count;) {
        const struct feature *any = all.items[at];
        const struct feature *in[MAX_REPLIES] = {0};
        for (; at < all.count && all.items[at]->key == any->key; at++)
            in[all.items[at]->sample] = all.items[at];
        keep_if_varied(diff, any, in, samples->has_two_models);
    }
    alloc_free(all.items);
    if (diff->features.items)
        qsort(diff->features.items, diff->features.count, sizeof(struct varied), by_cause);
    VEC_EACH(feature, &diff->features)
        if (!samples->has_two_models)
            add_terms(diff, feature);
}

void diff_free(struct diff *diff) {
    alloc_free(diff->features.items);
    alloc_free(diff->terms.items);
    arena_free(&diff->arena);
}

static double mean_between(const struct diff *diff, const struct varied *feature, size_t first_row,
                           size_t rows, size_t first_column, size_t columns) {
    double sum = 0;
    for (size_t row = first_row; row < first_row + rows; row++)
        for (size_t column = first_column; column < first_column + columns; column++)
            sum += feature->between[row * all_replies(diff) + column];
    return sum / (double)(rows * (first_row == first_column ? columns - 1 : columns));
}

struct mean_distances diff_means(const struct diff *diff, const struct varied *feature,
                                 size_t old_count, size_t new_count) {
    size_t new = diff->replies[SIDE_OLD];
    double old_old = mean_between(diff, feature, 0, old_count, 0, old_count);
    return (struct mean_distances){
        .old_old = old_old,
        .new_new =
            new_count > 1 ? mean_between(diff, feature, new, new_count, new, new_count) : old_old,
        .new_old = mean_between(diff, feature, new, new_count, 0, old_count),
    };
}

static int by_size(const void *a, const void *b) {
    return ORDER(*(const float *)a, *(const float *)b);
}

/* For a feature, each reply R defines two splits (see split.h): the replies whose value equals R's,
 * and the half of the replies whose values are nearest to R's. The second split detects numbers and
 * texts that never repeat, but cluster by side. */
enum { SPLITS_PER_REPLY = 2 };

static void split_feature(const struct diff *diff, const struct varied *feature,
                          struct split *splits) {
    size_t count = all_replies(diff);
    for (size_t row = 0; row < count; row++) {
        const float *distances = &feature->between[row * count];
        float sorted[MAX_REPLIES];
        qsort(memcpy(sorted, distances, count * sizeof *sorted), count, sizeof *sorted, by_size);
        const float radii[SPLITS_PER_REPLY] = {0, sorted[(count - 1) / 2]};
        for (size_t at = 0; at < SPLITS_PER_REPLY; at++, splits++) {
            *splits = (struct split){0};
            for (size_t column = 0; column < count; column++)
                if (distances[column] <= radii[at])
                    split_add(diff, splits, column);
        }
    }
}

static void confirm_term(const struct diff *diff, const struct varied_term *term) {
    enum side side = split_gap(&term->split, diff->replies) > 0 ? SIDE_NEW : SIDE_OLD;
    const struct varied_term **evidence = &term->text->evidence[side];
    term->text->confirmed = true;
    if (!*evidence || term->term->kind > (*evidence)->term->kind)
        *evidence = term;
}

double diff_test(struct diff *diff, double significance) {
    size_t each = SPLITS_PER_REPLY * all_replies(diff);
    size_t count = each * diff->features.count;
    struct split *of_features = arena_alloc(&diff->arena, count * sizeof *of_features);
    VEC(struct split *) families[2] = {0};
    for (size_t at = 0; at < diff->features.count; at++)
        split_feature(diff, &diff->features.items[at], &of_features[at * each]);
    for (size_t at = 0; at < count; at++)
        VEC_PUSH(&families[0], &of_features[at]);
    VEC_EACH(term, &diff->terms)
        VEC_PUSH(&families[is_plain(term->term->kind)], &term->split);
    for (size_t at = 0; at < COUNT_OF(families); at++) {
        splits_test(families[at].items, families[at].count, diff->replies);
        alloc_free(families[at].items);
    }

    double least = 1;
    for (size_t at = 0; at < count; at++) {
        least = fmin(least, of_features[at].p_value);
        diff->features.items[at / each].confirmed |= of_features[at].p_value <= significance;
    }
    VEC_EACH(term, &diff->terms) {
        least = fmin(least, term->split.p_value);
        if (term->split.p_value <= significance)
            confirm_term(diff, term);
    }
    return least;
}
