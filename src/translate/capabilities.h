/* What one model on one server supports. The translator adapts a request to these capabilities, and
 * never tests for a particular server. `{0}` is the Responses API as OpenAI documents it. */
#pragma once

#include "base/hash.h"
#include "translate/effort.h"

/* A set of top-level Chat fields, with one bit for each row of `field_mappings`. */
typedef uint64_t field_set;

/* The set of the space-separated `names`. A name that is not in `field_mappings` is ignored. */
field_set field_set_of(struct slice names);

/* A 64-bit Bloom filter in which each name sets one bit. That bit also matches about one in 64
 * other names, so a false match must be harmless. */
typedef uint64_t name_filter;

static inline name_filter name_filter_of(struct slice name) {
    return (name_filter)1 << hash_quick(0, name) % 64;
}

enum {
#define QUIRK(name, words) QUIRK_##name##_BIT,
#include "translate/quirks.def"
#undef QUIRK
    QUIRK_COUNT
};

/* A set of quirks, with one bit for each row of quirks.def. */
typedef uint64_t quirk_set;
_Static_assert(QUIRK_COUNT <= 64, "quirks.def has more rows than a quirk_set has bits");

/* GCC and Clang allow enumerators wider than an int, as C23 does. */
__extension__ enum quirk {
#define QUIRK(name, words) QUIRK_##name = (quirk_set)1 << QUIRK_##name##_BIT,
#include "translate/quirks.def"
#undef QUIRK
};

struct capabilities {
    field_set native;    /* fields that the Responses endpoint takes as Chat spells them */
    field_set chat_only; /* fields that work only on the Chat endpoint */
    field_set dropped;   /* fields that the model rejects or ignores; left out where allowed */
    quirk_set quirks;
    effort_set missing_efforts;
    name_filter reserved_names; /* names that no function may have */
    int64_t highest_limit;      /* the highest max_output_tokens accepted; 0 if not known */
    /* The space-separated names of the fields that the Responses endpoint takes although they are
     * not in `field_mappings`. Any other unknown field then works only on Chat. NULL if all unknown
     * fields are simply sent on. */
    const char *extra_fields;
};

static inline bool lowers_limit(struct capabilities known, struct capabilities more) {
    return more.highest_limit && (!known.highest_limit || more.highest_limit < known.highest_limit);
}

static inline void capabilities_add(struct capabilities *to, struct capabilities more) {
    to->native |= more.native;
    to->chat_only |= more.chat_only;
    to->dropped |= more.dropped;
    to->quirks |= more.quirks;
    to->missing_efforts |= more.missing_efforts;
    to->reserved_names |= more.reserved_names;
    if (lowers_limit(*to, more))
        to->highest_limit = more.highest_limit;
    if (!to->extra_fields)
        to->extra_fields = more.extra_fields;
}

/* Whether adding `part` to `whole` would change nothing. */
static inline bool capabilities_include(struct capabilities whole, struct capabilities part) {
    return !((part.native & ~whole.native) | (part.chat_only & ~whole.chat_only) |
             (part.dropped & ~whole.dropped) | (part.quirks & ~whole.quirks) |
             (part.missing_efforts & ~whole.missing_efforts) |
             (part.reserved_names & ~whole.reserved_names)) &&
           !lowers_limit(whole, part) && (whole.extra_fields || !part.extra_fields);
}

/* Appends a description of the capabilities, worded to complete the sentence "This model …". */
void capabilities_describe(struct capabilities capabilities, struct buf *out);
