#include "server/observe/label_values.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/utf8.h"

enum { MAX_VALUES = 256, SLOTS = 2 * MAX_VALUES, MAX_VALUE_LEN = 128 };

struct label_values {
    struct slice names[MAX_VALUES];
    /* A hash table. Each slot holds an index into `names` plus one, or 0 if free. Readers take no
     * lock, so a name is stored before its slot is set. */
    atomic_ushort slots[SLOTS];
    atomic_size_t count;
    size_t limit;
    pthread_mutex_t adding;
};

/* Returns the name's index in `names`, plus one. If the name is absent, returns 0 and sets `*slot`
 * to the free slot for it. */
static unsigned find(const struct label_values *values, struct slice name, size_t *slot) {
    for (*slot = hash_quick(0, name) % SLOTS;; *slot = (*slot + 1) % SLOTS) {
        unsigned found = atomic_load_explicit(&values->slots[*slot], memory_order_acquire);
        if (!found || slice_equal(values->names[found - 1], name))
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

static unsigned add(struct label_values *values, struct slice name) {
    size_t slot;
    pthread_mutex_lock(&values->adding);
    unsigned found = find(values, name, &slot);
    if (!found && values->count < values->limit) {
        values->names[values->count] = (struct slice){slice_dup(name), name.size};
        found = (unsigned)++values->count;
        atomic_store_explicit(&values->slots[slot], (unsigned short)found, memory_order_release);
    }
    pthread_mutex_unlock(&values->adding);
    return found;
}

void label_values_reserve(struct label_values *values, struct slice name) {
    values->limit = MIN(values->limit + 1, (size_t)MAX_VALUES);
    add(values, name);
}

struct label_values *label_values_new(size_t room) {
    struct label_values *values = NEW(struct label_values);
    pthread_mutex_init(&values->adding, NULL);
    values->limit = room;
    label_values_reserve(values, S("other"));
    return values;
}

void label_values_free(struct label_values *values) {
    for (size_t at = 0; at < values->count; at++)
        alloc_free((char *)values->names[at].data);
    pthread_mutex_destroy(&values->adding);
    alloc_free(values);
}

unsigned label_values_number(struct label_values *values, struct slice name, bool admit) {
    if (name.size > MAX_VALUE_LEN)
        return LABEL_VALUE_OTHER;
    size_t slot;
    unsigned found = find(values, name, &slot);
    if (!found && admit && values->count < values->limit && is_printable(name))
        found = add(values, name);
    return found ? found - 1 : LABEL_VALUE_OTHER;
}

const char *label_values_name(const struct label_values *values, unsigned number) {
    return values->names[number].data;
}
