#include "base/budget.h"

static size_t newcomers_headroom(const struct budget *budget) {
    return budget->limit / 4;
}

/* Whether the claim may grow to `size` while `used` bytes are claimed in all. */
static bool may_grow(const struct claim *claim, size_t size, size_t used) {
    const struct budget *budget = claim->budget;
    size_t headroom = atomic_load(&budget->requests) <= 1 ? 0
                      : claim->is_newcomer                ? newcomers_headroom(budget)
                                                          : size / 32;
    return size <= budget->limit && used - claim->size + headroom <= budget->limit - size;
}

bool claim_would_fit(const struct claim *claim, size_t size) {
    return !claim->budget || size <= claim->size ||
           may_grow(claim, size, atomic_load(&claim->budget->used));
}

bool claim_try(struct claim *claim, size_t size) {
    struct budget *budget = claim->budget;
    if (!budget || size < claim->size + budget->grain)
        return claim_set(claim, size);
    size -= size % budget->grain;
    /* A refused claim must not be added to `used` even briefly, or another thread's claim could
     * fail because of it. */
    size_t used = atomic_load(&budget->used);
    do {
        if (!may_grow(claim, size, used))
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size - claim->size));
    claim->size = size;
    return true;
}

bool claim_is_hopeless(const struct claim *claim, size_t needed) {
    const struct budget *budget = claim->budget;
    if (claim->is_newcomer)
        return needed > budget->limit;
    /* A busy proxy refuses a growing reply early, and so never learns its full size. The upstream
     * bills each retry, so a reply that already needs most of the budget counts as too large. */
    return atomic_load(&budget->requests) == 1 ||
           needed > budget->limit - newcomers_headroom(budget);
}
