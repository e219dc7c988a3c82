#include "migrate/compare/decision/examples.h"

#include <string.h>

#include "base/alloc.h"

void examples_add(struct examples *examples, struct example example, double clarity) {
    example.clarity = (float)clarity;
    size_t place = 0;
    for (const struct example *at = examples->items; at < examples->items + examples->count; at++) {
        if (at->index == example.index)
            return;
        place += at->clarity == example.clarity ? at->index < example.index
                                                : at->clarity > example.clarity;
    }
    if (place == MAX_EXAMPLES)
        return;
    examples->count = MIN(examples->count + 1, MAX_EXAMPLES);
    memmove(examples->items + place + 1, examples->items + place,
            (examples->count - place - 1) * sizeof example);
    examples->items[place] = example;
}
