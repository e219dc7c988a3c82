/* Made-up answers on the subjects in tests/simulation, whose README gives the format. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

enum { LIST_LEN = 4 };

/* What an answer to one request says, however it is worded. */
struct facts {
    size_t name;
    size_t small_figure; /* from 2 to 10 */
    size_t large_figure;
    size_t items[LIST_LEN];
    size_t item_count;
    bool is_no;
    bool is_negated;
    uint64_t topic;
};

/* A seeded draw from 0 up to `sides`. */
size_t roll(uint64_t *seed, size_t sides);

struct facts facts_draw(uint64_t *seed, const json *subject);

/* Appends a fresh wording. */
void subject_add_answer(uint64_t *seed, const json *subject, const struct facts *facts,
                        struct buf *out);

/* Counts round the array, so any index will do. */
const json *element_at(const json *array, size_t index);
