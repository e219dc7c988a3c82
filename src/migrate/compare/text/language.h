/* The few words of the major languages whose meaning cannot be learned from a run's replies. */
#pragma once

#include "migrate/compare/text/words.h"

enum role {
    ROLE_COMMON,   /* so frequent that it shows which language a text is in */
    ROLE_NEGATION, /* "not", "never" */
    ROLE_IDIOM,    /* it looks like a negation or a number, and states neither: "no later" */
    ROLE_YES,
    ROLE_NO,
    ROLE_CONJUNCTION, /* it comes before the last item of a list */
    ROLE_TITLE,       /* it stands beside a name: "Dr", "さん" */
    ROLE_NUMBER,
    ROLE_COUNTER, /* after unspaced numerals, it shows that they count something */
    ROLE_UNIT,    /* every language lists them in one order, which starts with the dollar */
    ROLE_COUNT
};

struct language {
    const char *name;
    const char *phrases[ROLE_COUNT]; /* split at spaces; "_" joins the words of one phrase */
    bool capitalises_nouns;
    bool negates_afterwards; /* its negations mostly follow what they negate */
    bool joins_numbers;      /* "einundzwanzig" */
};

enum { UNIT_DOLLAR = 0, LANGUAGE_COUNT = 20 };

/* English is first, and is assumed for a text that shows no sign of any. */
extern const struct language LANGUAGES[LANGUAGE_COUNT];

struct phrase {
    size_t length;  /* in words; 0 if there is no such phrase */
    unsigned roles; /* a bit for each */
    double value;   /* of a number; of a unit, its place in the list */
};

static inline bool has_role(struct phrase phrase, enum role role) {
    return phrase.roles >> role & 1;
}

/* Counts each language's common words in `hits`, and returns the likeliest language. */
size_t language_identify(struct words words, size_t hits[static LANGUAGE_COUNT]);

/* The longest of the language's phrases that starts at word `at`. */
struct phrase language_phrase_at(size_t language, struct words words, size_t at);

/* Looks up a single word by its hash. */
struct phrase language_word(size_t language, uint64_t hash);
