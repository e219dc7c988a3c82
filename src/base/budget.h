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
    atomic_size_t requests; /* how many share it now; one alone need leave nothing free */
};

/* A NULL budget has no limit. */
struct claim {
    struct budget *budget;
    size_t size;
    bool is_newcomer; /* its request has not been sent upstream, so refusing it loses nothing */
};

/* Resizes a claim, for what is held whether it fits or not. Returns false if it grew and the budget
 * is now exceeded. */
static inline bool claim_set(struct claim *claim, size_t size) {
    struct budget *budget = claim->budget;
    if (!budget || (size -= size % budget->grain) == claim->size)
        return true;
    size_t change = size - claim->size; /* wraps when it shrinks, and so subtracts */
    bool grew = size > claim->size;
    claim->size = size;
    return atomic_fetch_add(&budget->used, change) + change <= budget->limit || !grew;
}

/* Resizes a claim, unless that would take headroom which it must leave to other requests. Newcomers
 * leave a quarter of the budget, so they are refused before any running request. A running request
 * leaves a thirty-second of its own size, so a large one is refused before the small ones. */
bool claim_try(struct claim *claim, size_t size);

/* Whether claim_try() would allow that size now, were it not rounded down. */
bool claim_would_fit(const struct claim *claim, size_t size);

/* Whether a request that was refused `needed` bytes is itself too large, so that trying it again
 * would not help. For a running request, `needed` may be only what is known so far. */
bool claim_is_hopeless(const struct claim *claim, size_t needed);

static inline size_t budget_room(const struct budget *budget) {
    size_t used = atomic_load(&budget->used);
    return used < budget->limit ? budget->limit - used : 0;
}
