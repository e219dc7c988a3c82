/* What one model on one server can take. The translator adapts a request to this, and names no
 * server. `{0}` is the Responses API as OpenAI documents it. */
#pragma once

#include "base/buf.h"

/* A set of top-level Chat fields: a bit for each row of the field table. */
typedef uint64_t field_set;

/* `names` are separated by spaces. One that has no row is left out. */
field_set field_set_of(struct slice names);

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
    int64_t highest_limit; /* the most that it takes as max_output_tokens; 0 if not known */
};

static inline bool lowers_limit(struct capabilities known, struct capabilities more) {
    return more.highest_limit && (!known.highest_limit || more.highest_limit < known.highest_limit);
}

static inline void capabilities_add(struct capabilities *to, struct capabilities more) {
    *to = (struct capabilities){to->native | more.native, to->chat_only | more.chat_only,
                                to->dropped | more.dropped, to->quirks | more.quirks,
                                lowers_limit(*to, more) ? more.highest_limit : to->highest_limit};
}

/* Whether `part` says nothing that `whole` does not. */
static inline bool capabilities_include(struct capabilities whole, struct capabilities part) {
    return !((part.native & ~whole.native) | (part.chat_only & ~whole.chat_only) |
             (part.dropped & ~whole.dropped) | (part.quirks & ~whole.quirks)) &&
           !lowers_limit(whole, part);
}

/* Appends words that complete "this model …". */
void capabilities_describe(struct capabilities capabilities, struct buf *out);
