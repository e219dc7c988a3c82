#include "migrate/compare/diff.h"

#include <math.h>

#include "base/utf8.h"
#include "json/write.h"

/* Every feature costs time in each permutation, so only MAX_VARIED are tested. Single words are
 * left out first, and then the most deeply nested values. */
enum { MAX_VARIED = 256, MAX_LISTED = 20, MAX_SHOWN = 300 };

/* One feature, across all the replies. */
struct varied {
    const struct feature *any;             /* from any reply that has it */
    const struct feature *in[MAX_REPLIES]; /* NULL where a reply lacks it */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts features in the order in which they are kept, with those of one key next to each other. */
static int by_rank(const void *a, const void *b) {
    const struct feature *left = *(const struct feature *const *)a;
    const struct feature *right = *(const struct feature *const *)b;
    if (left->is_word != right->is_word)
        return ORDER(left->is_word, right->is_word);
    if (left->depth != right->depth)
        return ORDER(left->depth, right->depth);
    return left->key != right->key ? ORDER(left->key, right->key)
                                   : ORDER(left->order, right->order);
}

static int by_cause(const void *a, const void *b) {
    const struct feature *left = ((const struct varied *)a)->any;
    const struct feature *right = ((const struct varied *)b)->any;
    if (left->is_word != right->is_word)
        return ORDER(left->is_word, right->is_word);
    return left->cause != right->cause ? ORDER(left->cause, right->cause)
                                       : ORDER(left->order, right->order);
}

static bool varies(const struct varied *varied, size_t replies) {
    for (size_t at = 1; at < replies; at++)
        if (feature_distance(varied->in[0], varied->in[at]) > 0)
            return true;
    return false;
}

/* A word is worth testing only if it could be in every reply of one side and none of the other.
 * This counts the replies that have it and ignores their sides, so it cannot bias the test. */
static bool could_split_sides(const struct varied *varied, size_t replies, size_t old_count) {
    size_t having = 0;
    for (size_t at = 0; at < replies; at++)
        having += varied->in[at] != NULL;
    return having == old_count || having == replies - old_count;
}

static void keep_varied(struct diff *diff, const features *all, size_t replies, size_t old_count) {
    diff->varied = arena_alloc(&diff->arena, MIN(all->count, MAX_VARIED) * sizeof *diff->varied);
    for (size_t at = 0; at < all->count && diff->count < MAX_VARIED;) {
        struct varied *varied = &diff->varied[diff->count];
        *varied = (struct varied){.any = all->items[at]};
        for (; at < all->count && all->items[at]->key == varied->any->key; at++)
            varied->in[all->items[at]->sample] = all->items[at];
        bool is_word = varied->any->is_word;
        if (is_word ? could_split_sides(varied, replies, old_count) : varies(varied, replies)) {
            diff->count++;
            diff->first_word += !is_word;
        }
    }
    qsort(diff->varied, diff->count, sizeof *diff->varied, by_cause);
}

static float *measure(struct arena *arena, const struct varied *varied, size_t replies) {
    float *between = arena_alloc(arena, replies * replies * sizeof *between);
    for (size_t row = 0; row < replies; row++)
        for (size_t column = 0; column <= row; column++)
            between[row * replies + column] = between[column * replies + row] =
                (float)feature_distance(varied->in[row], varied->in[column]);
    return between;
}

void diff_find(struct diff *diff, const json *request, const struct samples *samples) {
    *diff = (struct diff){0};
    struct arena *arena = &diff->arena;
    features all = {0};
    size_t replies = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_EACH(reply, &samples->of[side])
            features_add(&all, arena, request, *reply, replies++);
    if (!all.items)
        return;
    qsort(all.items, all.count, sizeof(const struct feature *), by_rank);
    keep_varied(diff, &all, replies, samples->of[SIDE_OLD].count);
    alloc_free(all.items);

    diff->distances = arena_alloc(arena, diff->count * sizeof *diff->distances);

    for (size_t at = 0; at < diff->count; at++)
        diff->distances[at] =
            (struct distances){replies, samples->of[SIDE_OLD].count,
                               .between = measure(arena, &diff->varied[at], replies)};
}

double diff_test(struct diff *diff) {
    double p_value = permutation_test(diff->distances, diff->count);
    for (size_t word = diff->first_word; word < diff->count; word++)
        for (size_t at = 0; diff->distances[word].confirmed && at < diff->first_word; at++)
            if (diff->varied[at].any->key == diff->varied[word].any->parent->key)
                diff->distances[at].confirmed = true;
    return p_value;
}

/* Whether a difference only follows from one in an enclosing feature, and so need not be listed.
 * Invalid JSON is always listed, even if the other side gave no answer at all. */
static bool is_consequence(const struct diff *diff, size_t which) {
    for (size_t at = 0; at < diff->distances[which].count; at++)
        if (diff->varied[which].in[at] && diff->varied[which].in[at]->is_violation)
            return false;
    for (const struct feature *up = diff->varied[which].any->parent; up; up = up->parent)
        for (size_t at = 0; at < diff->count; at++)
            if (diff->varied[at].any->key == up->key &&
                (diff->distances[at].confirmed || !diff->distances[which].confirmed))
                return true;
    return false;
}

/* The index, from `first` up to `end`, of the reply closest to the others in that range. Distance
 * from the replies outside it counts a little in its favour, which breaks ties. */
static size_t typical(const struct distances *distances, size_t first, size_t end) {
    size_t best = first;
    double best_score = INFINITY;
    for (size_t row = first; row < end; row++) {
        double score = 0;
        for (size_t column = 0; column < distances->count; column++)
            score += distances->between[row * distances->count + column] *
                     (column >= first && column < end ? 1 : -1.0 / MAX_REPLIES);
        if (score < best_score) {
            best_score = score;
            best = row;
        }
    }
    return best;
}

static void put_shown(struct buf *out, enum side side, const struct feature *feature) {
    if (feature)
        json_put_string(out, side_name(side), utf8_head(feature->shown, MAX_SHOWN));
    else
        json_put_text(out, side_name(side), NULL);
}

static void put_difference(const struct diff *diff, size_t which, struct buf *out) {
    const struct varied *varied = &diff->varied[which];
    const struct distances *distances = &diff->distances[which];
    size_t old = typical(distances, 0, distances->old_count);
    size_t new = typical(distances, distances->old_count, distances->count);
    /* If the two typical replies are equal, replace one with a reply that differs. */
    const float *from_old = &distances->between[old * distances->count];
    if (from_old[new] <= 0) {
        size_t other = 0;
        while (other + 1 < distances->count && from_old[other] <= 0)
            other++;
        if (other < distances->old_count)
            old = other;
        else
            new = other;
    }

    struct buf path = {0};
    feature_add_path(varied->any, &path);
    json_open_object(out, NULL);
    json_put_text(out, "cause", cause_name(varied->any->cause));
    json_put_string(out, "path", slice_trim(buf_slice(&path)));
    put_shown(out, SIDE_OLD, varied->in[old]);
    put_shown(out, SIDE_NEW, varied->in[new]);
    json_put_bool(out, "confirmed", diff->distances[which].confirmed);
    json_close_object(out);
    buf_free(&path);
}

enum cause diff_put(const struct diff *diff, struct buf *out) {
    enum cause first = CAUSE_COUNT;
    size_t listed = 0;
    json_open_array(out, "differences");
    for (int confirmed = 1; confirmed >= 0; confirmed--) {
        for (size_t at = 0; at < diff->first_word && listed < MAX_LISTED; at++) {
            if (diff->distances[at].confirmed != confirmed || is_consequence(diff, at))
                continue;
            put_difference(diff, at, out);
            if (!listed++)
                first = diff->varied[at].any->cause;
        }
    }
    json_close_array(out);
    return first;
}
