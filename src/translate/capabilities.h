/* What one model on one server can take. The translator adapts a request to this, and names no
 * server. `{0}` is the Responses API as OpenAI documents it. */
#pragma once

#include "base/hash.h"
#include "translate/effort.h"

/* A set of top-level Chat fields: a bit for each row of the field table. */
typedef uint64_t field_set;

/* `names` are separated by spaces. One that has no row is left out. */
field_set field_set_of(struct slice names);

/* A set of names in one word, with a bit for each name's hash. So it also holds about one in 64 of
 * all other names, which must be harmless. */
typedef uint64_t name_filter;

static inline name_filter name_filter_of(struct slice name) {
    return (name_filter)1 << hash_quick(0, name) % 64;
}

enum {
#define QUIRK(name, words) QUIRK_##name##_BIT,
#include "translate/quirks.def"
#undef QUIRK
};

enum quirk {
#define QUIRK(name, words) QUIRK_##name = 1 << QUIRK_##name##_BIT,
#include "translate/quirks.def"
#undef QUIRK
};

struct capabilities {
    field_set native;    /* its Responses endpoint takes these as Chat spells them */
    field_set chat_only; /* these work only on its Chat endpoint */
    field_set dropped; /* it rejects or ignores these, so they are left out where that is allowed */
    unsigned quirks;
    effort_set missing_efforts;
    name_filter reserved_names; /* that no function may have */
    int64_t highest_limit;      /* the most that it takes as max_output_tokens; 0 if not known */
    /* Of the fields that the field table lacks, those that its Responses endpoint takes, separated
     * by spaces. The others work only on Chat. NULL if it takes or rejects them all. */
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

/* Whether `part` says nothing that `whole` does not. */
static inline bool capabilities_include(struct capabilities whole, struct capabilities part) {
    return !((part.native & ~whole.native) | (part.chat_only & ~whole.chat_only) |
             (part.dropped & ~whole.dropped) | (part.quirks & ~whole.quirks) |
             (part.missing_efforts & ~whole.missing_efforts) |
             (part.reserved_names & ~whole.reserved_names)) &&
           !lowers_limit(whole, part) && (whole.extra_fields || !part.extra_fields);
}

/* Appends words that complete "this model …". */
void capabilities_describe(struct capabilities capabilities, struct buf *out);
