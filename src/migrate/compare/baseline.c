#include "migrate/compare/baseline.h"

#include <math.h>

/* How many suspects per request may, on average, turn out to be noise. Each costs about two calls.
 * Plain words and other terms each have this allowance. EARLY_ALLOWANCE raises it for the first few
 * requests. */
static const double SUSPECT_ALLOWANCE = 0.3;
static const double EARLY_ALLOWANCE = 2;

/* The counts of splits are multiplied by this after each request. Old counts must fade, because a
 * run meets fewer unknown words as it goes on. */
static const double FADING = 0.9;

/* The most splits that one request adds to a class. One changed word makes three: the word itself,
 * and its pair with each neighbour. */
enum { MAX_SPLITS_COUNTED = 3 };

/* How a term appeared in earlier requests: in all of a request's replies (steady), or in only some
 * (loose). */
enum steadiness { UNSEEN, STEADY_SO_FAR, STEADY, MIXED, LOOSE };

static uint32_t check_of(const struct term *term) {
    return (uint32_t)(term->key >> 32);
}

static enum steadiness steadiness_of(const struct baseline *baseline, const struct term *term) {
    const struct history *history = &baseline->histories[term->key % HISTORY_SLOTS];
    if (history->check != check_of(term))
        return UNSEEN;
    if (history->steady >= 3 && history->loose * 6 <= history->steady)
        return STEADY;
    return !history->loose ? STEADY_SO_FAR : history->steady > history->loose ? MIXED : LOOSE;
}

static void remember(struct baseline *baseline, const struct term *term, bool is_steady) {
    struct history *history = &baseline->histories[term->key % HISTORY_SLOTS];
    bool is_rival = history->check != check_of(term);
    if (is_rival && history->steady + history->loose <= 1) {
        *history = (struct history){.check = check_of(term)};
    } else if (is_rival || history->steady + history->loose >= UINT16_MAX) {
        /* Halving lets the more frequent of two colliding terms win the slot. */
        history->steady /= 2;
        history->loose /= 2;
        return;
    }
    history->steady += is_steady;
    history->loose += !is_steady;
}

static size_t class_of(const struct baseline *baseline, const struct varied_term *term) {
    size_t kind = term->term->kind;
    return (kind * STEADINESS_LEVELS + steadiness_of(baseline, term->term)) * SIDE_COUNT +
           (term->split.members[SIDE_OLD] ? SIDE_OLD : SIDE_NEW);
}

static bool is_of_plain_words(size_t which) {
    return is_plain((enum term_kind)(which / SIDE_COUNT / STEADINESS_LEVELS));
}

/* Whether terms of this class split the sides so seldom that a split is worth more calls.
 * SUSPECT_ALLOWANCE is handed out to the classes in order, starting with the one with fewest
 * splits. */
static bool is_quiet(const struct baseline *baseline, size_t which) {
    double splits = 0;
    for (size_t other = 0; other < TERM_CLASSES; other++)
        if (is_of_plain_words(other) == is_of_plain_words(which) &&
            baseline->splits[other] <= baseline->splits[which])
            splits += baseline->splits[other];
    double allowance = SUSPECT_ALLOWANCE + EARLY_ALLOWANCE / (double)(baseline->requests + 1);
    return splits <= allowance * (baseline->weight + 1);
}

static uint64_t key_of(const struct varied_term *term) {
    return hash_then(term->text->any->key, term->term->key);
}

static bool splits_sides(const struct diff *diff, const struct varied_term *term) {
    return term->text->is_everywhere && fabs(split_gap(&term->split, diff->replies)) >= 1;
}

void baseline_meet(struct baseline *baseline, const struct diff *diff, struct suspects *suspects) {
    size_t splits[TERM_CLASSES] = {0};
    bool is_followed[TERM_CLASSES] = {0};
    suspects->count = 0;
    for (int kind = TERM_KIND_COUNT - 1; kind >= TERM_PAIR; kind--) {
        VEC_EACH(term, &diff->terms) {
            if ((int)term->term->kind != kind || !splits_sides(diff, term))
                continue;
            size_t which = class_of(baseline, term);
            if (!splits[which]++)
                is_followed[which] = is_quiet(baseline, which);
            if ((is_followed[which] || term->is_insertion) && suspects->count < MAX_SUSPECTS)
                suspects->items[suspects->count++] = (struct suspect){key_of(term), which};
        }
    }
    for (size_t which = 0; which < TERM_CLASSES; which++)
        baseline->splits[which] =
            baseline->splits[which] * FADING + (double)MIN(splits[which], MAX_SPLITS_COUNTED);
    baseline->weight = baseline->weight * FADING + 1;
    baseline->requests++;
    VEC_EACH(term, &diff->terms)
        if (term->text->is_everywhere)
            remember(baseline, term->term,
                     split_count(&term->split, SIDE_OLD) + split_count(&term->split, SIDE_NEW) ==
                         diff->replies[SIDE_OLD] + diff->replies[SIDE_NEW]);
}

const struct suspect *suspects_find(const struct suspects *suspects,
                                    const struct varied_term *term) {
    uint64_t key = key_of(term);
    for (size_t at = 0; at < suspects->count; at++)
        if (suspects->items[at].key == key)
            return &suspects->items[at];
    return NULL;
}

void baseline_confirm(struct baseline *baseline, const struct suspect *suspect) {
    baseline->splits[suspect->which] = 0;
}
