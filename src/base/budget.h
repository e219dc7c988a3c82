/* A limit that threads share, such as bytes in flight, and one holder's claim on it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    atomic_size_t used;
    size_t limit;
    size_t grain; /* claims round down to a multiple of this, so small ones touch nothing shared */
};

/* A NULL budget has no limit. */
struct claim {
    struct budget *budget;
    size_t size;
};

/* Resizes a claim, and says false if that took the budget past its limit. It is resized even so. */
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

/* Grows a claim for work whose need is not known ahead, and returns by how much: `most`, but never
 * more than half of the room, since other threads may be doing the same. */
static inline size_t claim_some(struct claim *claim, size_t most) {
    size_t half = claim->budget ? budget_room(claim->budget) / 2 : most;
    size_t more = half < most ? half : most;
    claim_set(claim, claim->size + more);
    return more;
}
