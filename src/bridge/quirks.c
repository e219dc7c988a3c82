#include "bridge/quirks.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { SLOTS = 4096 };

/* A slot is the key, with the quirks in place of its low bits. */
static const uint64_t QUIRK_BITS = 0xfff;

struct quirks {
    _Atomic uint64_t slots[SLOTS];
};

unsigned quirk_of(enum rejection rejection) {
    return rejection == REJECTS_PENALTIES              ? QUIRK_NO_PENALTIES
           : rejection == REJECTS_OBJECT_FORM          ? QUIRK_ALWAYS_STREAMS
           : rejection == REJECTS_ASKING_FOR_REASONING ? QUIRK_NO_REASONING_INCLUDE
                                                       : 0;
}

void quirks_apply(unsigned quirks, struct request_options *options) {
    if (quirks & QUIRK_NO_PENALTIES)
        options->without_penalties = true;
    if (quirks & QUIRK_ALWAYS_STREAMS)
        options->form = FORM_STREAM;
    if (quirks & QUIRK_NO_REASONING_INCLUDE)
        options->ask_for_reasoning = false;
}

struct quirks *quirks_new(void (*log)(const char *sentence)) {
    (void)log;
    return NEW(struct quirks);
}

void quirks_free(struct quirks *quirks) {
    alloc_free(quirks);
}

void quirks_forget(struct quirks *quirks) {
    for (size_t at = 0; at < SLOTS; at++)
        atomic_store(&quirks->slots[at], 0);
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
    if (quirks && found)
        atomic_store(&quirks->slots[key % SLOTS],
                     (key & ~QUIRK_BITS) | quirks_recall(quirks, key) | found);
}
