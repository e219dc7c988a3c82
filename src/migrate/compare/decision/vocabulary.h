/* Counts how each side uses each word and symbol over a run, in constant memory: when the table is
 * full, rarer words are evicted. A zeroed vocabulary is empty. */
#pragma once

#include "migrate/compare/decision/examples.h"
#include "migrate/compare/decision/odds.h"
#include "migrate/compare/text/prose.h"

enum { VOCABULARY_SIZE = 1 << 15, WORD_EXAMPLES = 3 };

struct word_use {
    uint64_t key;
    char text[24];
    struct odds odds;
    uint32_t in_old; /* old replies with the word; each request has two old replies */
    uint32_t in_new;
    uint8_t example_count;
    struct example examples[WORD_EXAMPLES]; /* requests in which only one side used the word */
};

struct vocabulary {
    uint64_t requests;
    struct word_use words[VOCABULARY_SIZE]; /* unused where `key` is 0 */
};

/* Adds one request. `texts` holds its two old replies, and then its new reply. */
void vocabulary_add(struct vocabulary *vocabulary, const struct prose *const texts[static 3],
                    struct example example);
