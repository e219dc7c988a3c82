/* A budget is a limit that threads share, such as the max-buffered option. A claim is one holder's
 * share of a budget. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    atomic_size_t used;
    size_t limit;
    /* Claims are rounded down to a multiple of this, so most small changes skip the atomic add. */
    size_t grain;
    /* How many requests share the budget now. If only one does, it may use the whole budget. */
    atomic_size_t requests;
};

/* A NULL budget has no limit. */
struct claim {
    struct budget *budget;
    size_t size;
    /* The request has not been sent upstream yet, so refusing it wastes no work. */
    bool is_newcomer;
};

/* Resizes a claim even if that exceeds the budget. Use it for memory that will be held anyway.
 * Returns false if the claim grew and the budget is now exceeded. */
static inline bool claim_set(struct claim *claim, size_t size) {
    struct budget *budget = claim->budget;
    if (!budget || (size -= size % budget->grain) == claim->size)
        return true;
    /* If the claim shrinks, `change` wraps around, and adding it to `used` then subtracts. */
    size_t change = size - claim->size;
    bool grew = size > claim->size;
    claim->size = size;
    return atomic_fetch_add(&budget->used, change) + change <= budget->limit || !grew;
}

/* Resizes a claim, or returns false if growing would leave too little headroom for other requests.
 * A new request must leave a quarter of the budget free, so new requests are refused before running
 * ones. A running request must leave 1/32 of its own size free, so large requests are refused
 * before small ones. */
bool claim_try(struct claim *claim, size_t size);

/* Whether claim_try() would allow `size` now. Unlike claim_try(), this does not round down. */
bool claim_would_fit(const struct claim *claim, size_t size);

/* Call after a claim for `needed` bytes has failed. Returns whether the request is too large ever
 * to fit, so that a retry would not help. A running request may pass its size so far. */
bool claim_is_hopeless(const struct claim *claim, size_t needed);

static inline size_t budget_room(const struct budget *budget) {
    size_t used = atomic_load(&budget->used);
    return used < budget->limit ? budget->limit - used : 0;
}
