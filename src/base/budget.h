/* A budget is a limit that threads share, such as max-buffered. A claim is one holder's share of
 * it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    atomic_size_t used;
    size_t limit;
    size_t grain; /* claims round down to a multiple of this, so small ones cost no atomic add */
};

/* A NULL budget has no limit. */
struct claim {
    struct budget *budget;
    size_t size;
};

/* Resizes a claim. Returns false if it grew and the budget is now exceeded; it is resized even
 * so. */
static inline bool claim_set(struct claim *claim, size_t size) {
    struct budget *budget = claim->budget;
    if (!budget || (size -= size % budget->grain) == claim->size)
        return true;
    size_t change = size - claim->size; /* wraps when it shrinks, and so subtracts */
    bool grew = size > claim->size;
    claim->size = size;
    return atomic_fetch_add(&budget->used, change) + change <= budget->limit || !grew;
}

static inline size_t budget_room(const struct budget *budget) {
    size_t used = atomic_load(&budget->used);
    return used < budget->limit ? budget->limit - used : 0;
}
