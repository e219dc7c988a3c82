/* The requests that show a finding most clearly. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_EXAMPLES = 100 };

/* A result, by its `index` and `line`. */
struct example {
    uint32_t index;
    uint32_t line;
    float clarity;
};

/* Sorted with the clearest first, and then in input order. `{0}` is empty. */
struct examples {
    size_t count;
    struct example items[MAX_EXAMPLES];
};

/* Does nothing if the list already has the same result, or is full of clearer examples. */
void examples_add(struct examples *examples, struct example example, double clarity);
