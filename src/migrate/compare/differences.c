#include "migrate/compare/differences.h"

#include <math.h>

#include "base/utf8.h"
#include "json/write.h"

enum { MAX_LISTED = 20, MAX_SHOWN = 300, MAX_TERM_SHOWN = 60 };

/* Whether a difference only follows from one in an enclosing feature, and so need not be listed.
 * Invalid JSON is always listed, even if the other side gave no answer at all. */
static bool is_consequence(const struct diff *diff, const struct varied *feature) {
    for (size_t at = 0; at < diff->replies[SIDE_OLD] + diff->replies[SIDE_NEW]; at++)
        if (feature->in[at] && feature->in[at]->is_violation)
            return false;
    for (const struct feature *up = feature->any->parent; up; up = up->parent)
        VEC_EACH(other, &diff->features)
            if (other->any->key == up->key && (other->confirmed || !feature->confirmed))
                return true;
    return false;
}

/* Among the replies in [first, end), returns the index of the one that is closest to the others.
 * Ties go to the reply that is farthest from the replies outside the range. */
static size_t typical(const struct varied *feature, size_t count, size_t first, size_t end) {
    size_t best = first;
    double best_score = INFINITY;
    for (size_t row = first; row < end; row++) {
        double score = 0;
        for (size_t column = 0; column < count; column++)
            score += feature->between[row * count + column] *
                     (column >= first && column < end ? 1 : -1.0 / MAX_REPLIES);
        if (score < best_score) {
            best_score = score;
            best = row;
        }
    }
    return best;
}

static void choose_typical(const struct diff *diff, const struct varied *feature,
                           struct slice values[static SIDE_COUNT]) {
    size_t old_count = diff->replies[SIDE_OLD];
    size_t count = old_count + diff->replies[SIDE_NEW];
    size_t chosen[SIDE_COUNT] = {typical(feature, count, 0, old_count),
                                 typical(feature, count, old_count, count)};
    /* If the two typical replies are equal, replace one with a reply that differs. */
    const struct feature *old = feature->in[chosen[SIDE_OLD]];
    if (feature_distance(old, feature->in[chosen[SIDE_NEW]]) <= 0) {
        size_t other = 0;
        while (other + 1 < count && feature_distance(old, feature->in[other]) <= 0)
            other++;
        chosen[other < old_count ? SIDE_OLD : SIDE_NEW] = other;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct feature *shown = feature->in[chosen[side]];
        values[side] = !shown ? (struct slice){0} : shown->shown.data ? shown->shown : S("");
    }
}

/* The text of a reply on `side` that has the term. If the term is far into the text, returns an
 * excerpt around the term. */
static struct slice excerpt(const struct diff *diff, const struct varied_term *term, enum side side,
                            struct buf *room) {
    size_t reply =
        side * diff->replies[SIDE_OLD] + (size_t)__builtin_ctzll(term->split.members[side]);
    const struct feature *feature = term->text->in[reply];
    uintptr_t start = (uintptr_t)prose_find(&feature->prose, term->term->key)->text.data;
    size_t offset = start - (uintptr_t)feature->text.data;
    if (offset >= feature->text.size || offset <= MAX_SHOWN - MAX_TERM_SHOWN)
        return feature->shown;
    struct slice rest =
        slice_skip(feature->text, utf8_head(feature->text, offset - MAX_SHOWN / 2).size);
    if (slice_contains(slice_head(rest, MAX_TERM_SHOWN), " "))
        slice_take_until(&rest, ' ');
    buf_printf(room, "…%.*s", SLICE_ARGS(utf8_head(rest, MAX_SHOWN)));
    return buf_slice(room);
}

static void open_difference(struct buf *out, enum cause cause, struct slice path,
                            const struct slice *values, bool confirmed) {
    json_open_object(out, NULL);
    json_put_text(out, "cause", cause_name(cause));
    json_put_string(out, "path", path);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (values[side].data)
            json_put_string(out, side_name(side), utf8_head(values[side], MAX_SHOWN));
        else
            json_put_text(out, side_name(side), NULL);
    }
    json_put_bool(out, "confirmed", confirmed);
}

void difference_put(struct buf *out, enum cause cause, struct slice path,
                    const struct slice values[static SIDE_COUNT]) {
    open_difference(out, cause, path, values, true);
    json_close_object(out);
}

static void put_evidence(const struct varied *feature, struct buf *out) {
    struct buf text = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!feature->evidence[side])
            continue;
        struct slice term = utf8_head(feature->evidence[side]->term->text, MAX_TERM_SHOWN);
        buf_printf(&text, "%sonly %s: \"%.*s\"", text.size ? "; " : "", side_name(side),
                   SLICE_ARGS(term));
    }
    if (text.size)
        json_put_string(out, "evidence", buf_slice(&text));
    buf_free(&text);
}

static void put_feature(const struct diff *diff, const struct varied *feature, struct buf *out) {
    struct slice values[SIDE_COUNT];
    struct buf path = {0};
    struct buf excerpts[SIDE_COUNT] = {0};
    choose_typical(diff, feature, values);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (feature->evidence[side])
            values[side] = excerpt(diff, feature->evidence[side], side, &excerpts[side]);
    feature_add_path(feature->any, &path);
    open_difference(out, feature->any->cause, slice_trim(buf_slice(&path)), values,
                    feature->confirmed);
    put_evidence(feature, out);
    json_close_object(out);
    buf_free(&path);
    buf_free(&excerpts[SIDE_OLD]);
    buf_free(&excerpts[SIDE_NEW]);
}

enum cause differences_put(const struct diff *diff, struct buf *out) {
    enum cause first = CAUSE_COUNT;
    size_t listed = 0;
    for (int confirmed = 1; confirmed >= 0; confirmed--) {
        VEC_EACH(feature, &diff->features) {
            if (listed == MAX_LISTED || feature->confirmed != confirmed ||
                is_consequence(diff, feature))
                continue;
            put_feature(diff, feature, out);
            if (!listed++)
                first = feature->any->cause;
        }
    }
    return first;
}
