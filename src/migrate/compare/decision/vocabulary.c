#include "migrate/compare/decision/vocabulary.h"

#include "base/utf8.h"
#include "migrate/compare/assess.h"

enum {
    WAYS = 8, /* slots in which a word may be */
    MIN_LOSSES_TO_BE_STEADY = 4,
};

/* A name belongs to a few requests, while a model's habits of wording show in many. */
static const double FEW_REQUESTS = 0.03;
static const double MAX_SHARE_OF_NAME = 0.12;

static struct word_use *find_or_add(struct vocabulary *vocabulary, const struct term *term) {
    struct word_use *first = &vocabulary->words[term->key % (VOCABULARY_SIZE / WAYS) * WAYS];
    struct word_use *rarest = first;
    for (struct word_use *word = first; word < first + WAYS; word++) {
        if (word->key == term->key)
            return word;
        if (word->in_old + word->in_new < rarest->in_old + rarest->in_new)
            rarest = word;
    }
    struct slice text = utf8_head(term->text, sizeof rarest->text - 1);
    *rarest = (struct word_use){.key = term->key, .is_unspaced = term->is_unspaced};
    memcpy(rarest->text, text.data, text.size);
    return rarest;
}

static size_t count_having(const struct profile *replies, size_t count, uint64_t key) {
    size_t having = 0;
    for (size_t at = 0; at < count; at++)
        having += prose_find(replies[at].text, key) != NULL;
    return having;
}

static void add_word(struct word_use *word, const struct profile *const *replies,
                     const size_t *counts, struct example example) {
    size_t old = count_having(replies[SIDE_OLD], 2, word->key);
    size_t new = count_having(replies[SIDE_NEW], 1, word->key);
    bool is_lost = old == 2 && !new;
    odds_add(&word->odds, 3, old + new, new);
    word->in_old += (uint32_t)old;
    word->in_new += (uint32_t) new;
    word->in_one_old += old == 1;
    word->lost += is_lost;
    word->lost_steadily +=
        is_lost && counts[SIDE_NEW] >= STEADY_REPLIES &&
        count_having(replies[SIDE_OLD], counts[SIDE_OLD], word->key) == counts[SIDE_OLD] &&
        !count_having(replies[SIDE_NEW], counts[SIDE_NEW], word->key);
    if ((is_lost || !old) && word->example_count < WORD_EXAMPLES)
        word->examples[word->example_count++] = example;
}

void vocabulary_add(struct vocabulary *vocabulary,
                    const struct profile *const replies[static SIDE_COUNT],
                    const size_t counts[static SIDE_COUNT], struct example example) {
    const struct profile group[] = {replies[SIDE_OLD][0], replies[SIDE_OLD][1],
                                    replies[SIDE_NEW][0]};
    vocabulary->requests++;
    for (size_t at = 0; at < COUNT_OF(group); at++) {
        const struct prose *text = group[at].text;
        for (const struct term *term = text->terms; term && term < text->terms + text->count;
             term++) {
            if (term->kind < TERM_WORD || term->kind > TERM_ANSWER || !term->text.size ||
                count_having(group, at, term->key))
                continue;
            struct word_use *word = find_or_add(vocabulary, term);
            word->is_ordinary |= term->kind != TERM_POSSIBLE_NAME && term->kind != TERM_NAME;
            word->is_capitalised |= term->is_capitalised;
            add_word(word, replies, counts, example);
        }
    }
}

static double share_in_old(const struct vocabulary *vocabulary, const struct word_use *word) {
    return (double)word->in_old / 2 / (double)vocabulary->requests;
}

bool is_still_used(const struct vocabulary *vocabulary, const struct word_use *word) {
    uint32_t kept = word->in_old / 2 - word->lost;
    if (kept)
        return kept >= word->lost && word->lost <= FEW_REQUESTS * (double)vocabulary->requests;
    return share_in_old(vocabulary, word) <= MAX_SHARE_OF_NAME && word->in_new * 2 >= word->lost &&
           word->in_new <= word->lost * 2;
}

bool is_lost_name(const struct vocabulary *vocabulary, const struct word_use *word) {
    if (word->is_ordinary || word->in_one_old ||
        (!word->lost_steadily && word->lost < MIN_LOSSES_TO_BE_STEADY))
        return false;
    return share_in_old(vocabulary, word) <=
               (word->is_capitalised ? FEW_REQUESTS : MAX_SHARE_OF_NAME) ||
           is_still_used(vocabulary, word);
}
