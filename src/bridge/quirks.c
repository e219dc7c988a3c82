#include "bridge/quirks.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { SLOTS = 4096 };

/* A slot is the key, with the quirks in place of its low byte. */
static const uint64_t QUIRK_BITS = 0xff;

struct quirks {
    _Atomic uint64_t slots[SLOTS];
};

struct quirks *quirks_new(void) {
    return NEW(struct quirks);
}

uint64_t quirks_key(const struct endpoint *endpoint, struct slice model) {
    uint64_t place =
        hash_quick(hash_quick(0, slice_of(endpoint->origin)), slice_of(endpoint->path));
    return hash_quick(place, model);
}

unsigned quirks_recall(struct quirks *quirks, uint64_t key) {
    uint64_t slot = quirks ? atomic_load(&quirks->slots[key % SLOTS]) : 0;
    return (slot ^ key) & ~QUIRK_BITS ? 0 : (unsigned)(slot & QUIRK_BITS);
}

void quirks_learn(struct quirks *quirks, uint64_t key, unsigned found) {
    if (quirks)
        atomic_store(&quirks->slots[key % SLOTS],
                     (key & ~QUIRK_BITS) | quirks_recall(quirks, key) | found);
}
