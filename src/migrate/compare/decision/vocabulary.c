#include "migrate/compare/decision/vocabulary.h"

#include "base/alloc.h"
#include "base/utf8.h"

enum { WAYS = 8 }; /* the number of slots that a given word may occupy */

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
    *rarest = (struct word_use){.key = term->key};
    memcpy(rarest->text, text.data, text.size);
    return rarest;
}

static size_t count_having(const struct prose *const *texts, size_t count, uint64_t key) {
    size_t having = 0;
    for (size_t at = 0; at < count; at++)
        having += prose_find(texts[at], key) != NULL;
    return having;
}

static void add_word(struct word_use *word, const struct prose *const *texts,
                     struct example example) {
    size_t in_old = count_having(texts, 2, word->key);
    size_t in_new = count_having(texts + 2, 1, word->key);
    odds_add(&word->odds, 3, in_old + in_new, in_new);
    word->in_old += (uint32_t)in_old;
    word->in_new += (uint32_t)in_new;
    if (in_old == (in_new ? 0 : 2) && word->example_count < WORD_EXAMPLES)
        word->examples[word->example_count++] = example;
}

void vocabulary_add(struct vocabulary *vocabulary, const struct prose *const texts[static 3],
                    struct example example) {
    vocabulary->requests++;
    for (size_t text = 0; text < 3; text++) {
        for (size_t at = 0; at < texts[text]->count; at++) {
            const struct term *term = &texts[text]->terms[at];
            if (!term->is_pair && !count_having(texts, text, term->key))
                add_word(find_or_add(vocabulary, term), texts, example);
        }
    }
}
