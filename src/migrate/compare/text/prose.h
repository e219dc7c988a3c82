/* A text as a set of terms: its words, its pairs of words, and the facts that it states. */
#pragma once

#include "migrate/compare/text/asides.h"
#include "migrate/compare/text/layout.h"
#include "migrate/compare/text/words.h"

/* A term that is of several kinds, in one text or in several, counts as the one listed last. So a
 * name is still present where it opens a sentence, and the figure 1 where it is spelled "one". */
enum term_kind {
    TERM_HINT,                /* it only supports another term */
    TERM_NEGATION_IN_CONTEXT, /* its key is for struct asides */
    TERM_PAIR,
    TERM_WORD,
    TERM_POSSIBLE_NAME, /* it opens a sentence, or its script has no capitals */
    /* From here on, terms are facts, which any rewording keeps. */
    TERM_ITEM,
    TERM_NAME,
    TERM_FIGURE,
    TERM_UNIT, /* of a figure */
    TERM_NEGATION,
    TERM_ANSWER, /* yes or no */
    TERM_FORMAT,
    TERM_LANGUAGE,
    TERM_KIND_COUNT
};

struct term {
    uint64_t key;
    /* If not 0, a text that lacks this term may only have put it in other words, unless it has the
     * term with this key: "no" for "yes", "eligible" for "not eligible". */
    uint64_t opposite;
    struct slice text; /* within the text; for a format or a language, its name */
    enum term_kind kind;
    bool is_capitalised;
    bool is_unspaced;
};

struct prose {
    struct term *terms; /* sorted by key, each once */
    size_t count;
    size_t length;           /* in words; two characters of a script without spaces count as one */
    size_t negations;        /* without the known asides */
    bool capitalises_nouns;  /* its language does */
    bool has_known_language; /* one of those in word_lists.c */
    uint64_t fingerprint;    /* equal for texts that differ only in how they spell their figures */
    unsigned formats;        /* as in struct layout */
};

/* Terms are taken from at most this many words of a text. */
enum { MAX_PROSE_WORDS = 20000 };

/* Borrows the text. `asides`, which may be NULL, do not count as negations. */
struct prose prose_of(struct arena *arena, struct slice text, const struct asides *asides);

/* NULL if the text lacks the term. */
const struct term *prose_find(const struct prose *prose, uint64_t key);

static inline bool is_fact(enum term_kind kind) {
    return kind >= TERM_ITEM;
}

/* "figure", "name" and so on. */
const char *term_kind_name(enum term_kind kind);

/* 1 minus Dice's coefficient: 0 for the same words in any order and case, 1 for none in common. */
double prose_distance(const struct prose *a, const struct prose *b);
