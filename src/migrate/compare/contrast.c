#include "migrate/compare/contrast.h"

#include <math.h>

#include "base/utf8.h"
#include "json/write.h"

/* Past MAX_VARIED aspects, terms and then the deepest are left out: each costs time in every deal.
 */
enum { MAX_VARIED = 256, MAX_LISTED = 20, MAX_SHOWN = 300 };

struct varied {
    const struct aspect *any;
    const struct aspect *in[MAX_REPLIES]; /* NULL where a reply lacks it */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Brings the same aspect of all replies together. */
static int by_rank(const void *a, const void *b) {
    const struct aspect *left = *(const struct aspect *const *)a;
    const struct aspect *right = *(const struct aspect *const *)b;
    if (left->is_term != right->is_term)
        return ORDER(left->is_term, right->is_term);
    if (left->depth != right->depth)
        return ORDER(left->depth, right->depth);
    return left->key != right->key ? ORDER(left->key, right->key)
                                   : ORDER(left->order, right->order);
}

static int by_cause(const void *a, const void *b) {
    const struct aspect *left = ((const struct varied *)a)->any;
    const struct aspect *right = ((const struct varied *)b)->any;
    if (left->is_term != right->is_term)
        return ORDER(left->is_term, right->is_term);
    return left->cause != right->cause ? ORDER(left->cause, right->cause)
                                       : ORDER(left->order, right->order);
}

static bool varies(const struct varied *varied, size_t replies) {
    for (size_t at = 1; at < replies; at++)
        if (aspect_distance(varied->in[0], varied->in[at]) > 0)
            return true;
    return false;
}

/* Whether just as many replies have it as one side has. This does not look at which replies they
 * are, so it cannot bias the test. */
static bool could_split_sides(const struct varied *varied, size_t replies, size_t olds) {
    size_t having = 0;
    for (size_t at = 0; at < replies; at++)
        having += varied->in[at] != NULL;
    return having == olds || having == replies - olds;
}

static void keep_varied(struct contrast *contrast, const aspects *all, size_t replies,
                        size_t olds) {
    contrast->varied =
        arena_alloc(&contrast->arena, MIN(all->count, MAX_VARIED) * sizeof *contrast->varied);
    for (size_t at = 0; at < all->count && contrast->count < MAX_VARIED;) {
        struct varied *varied = &contrast->varied[contrast->count];
        *varied = (struct varied){.any = all->items[at]};
        for (; at < all->count && all->items[at]->key == varied->any->key; at++)
            varied->in[all->items[at]->sample] = all->items[at];
        bool is_term = varied->any->is_term;
        if (is_term ? could_split_sides(varied, replies, olds) : varies(varied, replies)) {
            contrast->count++;
            contrast->first_term += !is_term;
        }
    }
    qsort(contrast->varied, contrast->count, sizeof *contrast->varied, by_cause);
}

static float *measure(struct arena *arena, const struct varied *varied, size_t replies) {
    float *between = arena_alloc(arena, replies * replies * sizeof *between);
    for (size_t row = 0; row < replies; row++)
        for (size_t column = 0; column <= row; column++)
            between[row * replies + column] = between[column * replies + row] =
                (float)aspect_distance(varied->in[row], varied->in[column]);
    return between;
}

void contrast_find(struct contrast *contrast, const json *request, const struct samples *samples) {
    *contrast = (struct contrast){0};
    struct arena *arena = &contrast->arena;
    aspects all = {0};
    size_t replies = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_EACH(reply, &samples->of[side])
            aspects_add(&all, arena, request, *reply, replies++);
    if (!all.items)
        return;
    qsort(all.items, all.count, sizeof(const struct aspect *), by_rank);
    keep_varied(contrast, &all, replies, samples->of[SIDE_OLD].count);
    alloc_free(all.items);

    contrast->distances = arena_alloc(arena, contrast->count * sizeof *contrast->distances);
    contrast->confirmed = arena_alloc(arena, contrast->count * sizeof *contrast->confirmed);
    for (size_t at = 0; at < contrast->count; at++) {
        contrast->distances[at] = (struct distances){
            replies, samples->of[SIDE_OLD].count, measure(arena, &contrast->varied[at], replies)};
        contrast->confirmed[at] = false;
    }
}

double contrast_weigh(struct contrast *contrast) {
    double chance = evidence_weigh(contrast->distances, contrast->count, contrast->confirmed);
    for (size_t term = contrast->first_term; term < contrast->count; term++)
        for (size_t at = 0; contrast->confirmed[term] && at < contrast->first_term; at++)
            contrast->confirmed[at] |=
                contrast->varied[at].any->key == contrast->varied[term].any->parent->key;
    return chance;
}

/* A fault is worth telling of whatever else differs, even if the other side gave no answer. */
static bool is_consequence(const struct contrast *contrast, size_t which) {
    for (size_t at = 0; at < contrast->distances[which].count; at++)
        if (contrast->varied[which].in[at] && contrast->varied[which].in[at]->is_fault)
            return false;
    for (const struct aspect *up = contrast->varied[which].any->parent; up; up = up->parent)
        for (size_t at = 0; at < contrast->count; at++)
            if (contrast->varied[at].any->key == up->key &&
                (contrast->confirmed[at] || !contrast->confirmed[which]))
                return true;
    return false;
}

/* Of the replies from `first` up to `end`, the one that is most like them and least like the rest.
 */
static size_t typical(const struct distances *distances, size_t first, size_t end) {
    size_t best = first;
    double least = INFINITY;
    for (size_t row = first; row < end; row++) {
        double score = 0;
        for (size_t column = 0; column < distances->count; column++)
            score += distances->between[row * distances->count + column] *
                     (column >= first && column < end ? 1 : -1.0 / MAX_REPLIES);
        if (score < least) {
            least = score;
            best = row;
        }
    }
    return best;
}

static void put_shown(struct buf *out, enum side side, const struct aspect *aspect) {
    if (aspect)
        json_put_string(out, side_name(side), utf8_head(aspect->shown, MAX_SHOWN));
    else
        json_put_text(out, side_name(side), NULL);
}

static void put_difference(const struct contrast *contrast, size_t which, struct buf *out) {
    const struct varied *varied = &contrast->varied[which];
    const struct distances *distances = &contrast->distances[which];
    size_t old = typical(distances, 0, distances->old_count);
    size_t new = typical(distances, distances->old_count, distances->count);
    /* Within noise, the typical ones may be equal; show a pair that is not. */
    for (size_t at = 0; at < distances->count; at++)
        if (distances->between[old * distances->count + new] <= 0 &&
            distances->between[old * distances->count + at] > 0)
            *(at < distances->old_count ? &old : &new) = at;

    struct buf path = {0};
    aspect_add_path(varied->any, &path);
    json_open_object(out, NULL);
    json_put_text(out, "cause", cause_name(varied->any->cause));
    json_put_string(out, "path", slice_trim(buf_slice(&path)));
    put_shown(out, SIDE_OLD, varied->in[old]);
    put_shown(out, SIDE_NEW, varied->in[new]);
    json_put_bool(out, "confirmed", contrast->confirmed[which]);
    json_close_object(out);
    buf_free(&path);
}

enum cause contrast_put(const struct contrast *contrast, struct buf *out) {
    enum cause first = CAUSE_COUNT;
    size_t listed = 0;
    json_open_array(out, "differences");
    for (int confirmed = 1; confirmed >= 0; confirmed--) {
        for (size_t at = 0; at < contrast->first_term && listed < MAX_LISTED; at++) {
            if (contrast->confirmed[at] != confirmed || is_consequence(contrast, at))
                continue;
            put_difference(contrast, at, out);
            if (!listed++)
                first = contrast->varied[at].any->cause;
        }
    }
    json_close_array(out);
    return first;
}

void contrast_free(struct contrast *contrast) {
    arena_free(&contrast->arena);
}
