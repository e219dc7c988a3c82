#include "server/observe/vocabulary.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/utf8.h"

enum { MAX_WORDS = 256, SLOTS = 2 * MAX_WORDS, MAX_WORD_LEN = 128 };

struct vocabulary {
    struct slice names[MAX_WORDS];
    atomic_ushort slots[SLOTS]; /* a number plus one, stored once its name is in place */
    atomic_size_t count;
    size_t limit;
    pthread_mutex_t adding;
};

/* Returns the name's number plus one, or else 0 and the free slot where it belongs. */
static unsigned find(const struct vocabulary *words, struct slice name, size_t *slot) {
    for (*slot = hash_quick(0, name) % SLOTS;; *slot = (*slot + 1) % SLOTS) {
        unsigned found = atomic_load_explicit(&words->slots[*slot], memory_order_acquire);
        if (!found || slice_equal(words->names[found - 1], name))
            return found;
    }
}

static bool is_printable(struct slice name) {
    struct buf printable = {0};
    utf8_add_printable(&printable, name);
    bool is_same = printable.size == name.size;
    buf_free(&printable);
    return is_same;
}

static unsigned add(struct vocabulary *words, struct slice name) {
    size_t slot;
    pthread_mutex_lock(&words->adding);
    unsigned found = find(words, name, &slot);
    if (!found && words->count < words->limit) {
        words->names[words->count] = (struct slice){slice_dup(name), name.size};
        found = (unsigned)++words->count;
        atomic_store_explicit(&words->slots[slot], (unsigned short)found, memory_order_release);
    }
    pthread_mutex_unlock(&words->adding);
    return found;
}

void vocabulary_reserve(struct vocabulary *words, struct slice name) {
    words->limit = MIN(words->limit + 1, (size_t)MAX_WORDS);
    add(words, name);
}

struct vocabulary *vocabulary_new(size_t room) {
    struct vocabulary *words = NEW(struct vocabulary);
    pthread_mutex_init(&words->adding, NULL);
    words->limit = room;
    vocabulary_reserve(words, S("other"));
    return words;
}

void vocabulary_free(struct vocabulary *words) {
    for (size_t at = 0; at < words->count; at++)
        alloc_free((char *)words->names[at].data);
    pthread_mutex_destroy(&words->adding);
    alloc_free(words);
}

unsigned vocabulary_number(struct vocabulary *words, struct slice name, bool admit) {
    if (name.size > MAX_WORD_LEN)
        return WORD_OTHER;
    size_t slot;
    unsigned found = find(words, name, &slot);
    if (!found && admit && words->count < words->limit && is_printable(name))
        found = add(words, name);
    return found ? found - 1 : WORD_OTHER;
}

const char *vocabulary_name(const struct vocabulary *words, unsigned number) {
    return words->names[number].data;
}
