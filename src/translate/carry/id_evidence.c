#include "translate/carry/id_evidence.h"

enum {
    MIN_ID_SIZE = 20,
    MIN_NAME_SIZE = 4, /* a shorter tool name could occur in a random id by chance */
    /* Two ids are "far apart" if their tails differ in at least THROUGHOUT positions, and "alike"
     * if they differ in at most ALIKE. Of all pairs of random UUIDs, about one in a million is not
     * far apart, and one in 10^13 is alike. */
    THROUGHOUT = 12,
    ALIKE = 6,
    /* An id counts as random if it is far apart from this many recent ids. Pairs in which both ids
     * end in a counter are not counted, since two back ends' fixed prefixes could explain the
     * difference. An id that is far apart from all IDS_COMPARED recent ids counts in any case. */
    OTHERS_NEEDED = 2,
};

/* Whether the tail ends in a number that follows a separator or is padded with zeros. */
static bool ends_in_counter(const unsigned char tail[static ID_TAIL_SIZE]) {
    size_t at = ID_TAIL_SIZE - 1;
    for (; at > 0 && tail[at] >= '0' && tail[at] <= '9'; at--)
        if (tail[at] == '0' && tail[at - 1] == '0')
            return true;
    return at < ID_TAIL_SIZE - 1 && (unsigned)(tail[at] | 0x20) - 'a' >= 26;
}

/* Copies the end of `text` into the tail, just before offset `*room`, and lowers `*room`. */
static void prepend(struct id_sample *sample, size_t *room, struct slice text) {
    size_t size = MIN(text.size, *room);
    *room -= size;
    memcpy(sample->tail + *room, text.data + text.size - size, size);
}

struct id_sample id_sample_of(const struct call_identity *call) {
    struct id_sample sample = {0};
    struct slice id = call->id;
    if (id.size < MIN_ID_SIZE)
        return sample;
    const char *name = call->name.size >= MIN_NAME_SIZE
                           ? memmem(id.data, id.size, call->name.data, call->name.size)
                           : NULL;
    struct slice before = slice_head(id, name ? (size_t)(name - id.data) : 0);
    struct slice after = slice_skip(id, name ? before.size + call->name.size : 0);
    if (before.size + after.size < MIN_ID_SIZE)
        return sample;
    size_t room = ID_TAIL_SIZE;
    prepend(&sample, &room, after);
    prepend(&sample, &room, before);
    sample.length_bit = UINT64_C(1) << (before.size + after.size) % 64;
    sample.ends_in_counter = ends_in_counter(sample.tail);
    return sample;
}

static unsigned count_differences(const struct id_sample *a, const struct id_sample *b) {
    const uint64_t ones = UINT64_MAX / 0xff;
    /* Eight byte-sized counters, so that eight positions are compared at once. */
    uint64_t counts = 0;
    for (size_t at = 0; at < ID_TAIL_SIZE; at += sizeof counts) {
        uint64_t left;
        uint64_t right;
        memcpy(&left, a->tail + at, sizeof left);
        memcpy(&right, b->tail + at, sizeof right);
        counts += (((left ^ right) & 0x7f * ones) + 0x7f * ones) >> 7 & ones;
    }
    return (unsigned)(counts * ones >> 56);
}

bool ids_are_siblings(const struct id_sample *a, const struct id_sample *b) {
    unsigned differences = count_differences(a, b);
    return a->length_bit == b->length_bit && differences > 0 && differences <= ALIKE;
}

void id_evidence_add(struct id_evidence *evidence, const struct id_sample *sample) {
    if (!sample->length_bit)
        return;
    size_t differing = 0;
    size_t with_counters = 0;
    for (size_t at = 0; at < IDS_COMPARED; at++) {
        const struct id_sample *other = &evidence->recent[at];
        if (other->length_bit != sample->length_bit)
            continue;
        unsigned differences = count_differences(sample, other);
        if (differences <= ALIKE)
            evidence->alike |= sample->length_bit;
        differing += differences >= THROUGHOUT;
        with_counters +=
            differences >= THROUGHOUT && sample->ends_in_counter && other->ends_in_counter;
    }
    if (differing - with_counters >= OTHERS_NEEDED || differing == IDS_COMPARED)
        evidence->differing |= sample->length_bit;
    evidence->recent[evidence->count++ % IDS_COMPARED] = *sample;
}

enum id_trust id_trust_of(const struct id_evidence *evidence, uint64_t length_bit) {
    if (!length_bit || evidence->alike & length_bit)
        return ID_DISTRUSTED;
    return evidence->differing & length_bit ? ID_TRUSTED : ID_UNPROVEN;
}
