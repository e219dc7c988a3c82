/* What one model on one server can take. The translator adapts a request to this, and names no
 * server. `{0}` is the Responses API as OpenAI documents it. */
#pragma once

#include "base/slice.h"

/* A set of top-level Chat fields: a bit for each row of the field table. */
typedef uint64_t field_set;

/* The set of one field; empty if the table has no such row. */
field_set field_set_of(struct slice name);

/* Ways in which a server or model departs from the documented API, beyond single fields. */
enum quirk {
    QUIRK_CHAT_ONLY = 1 << 0,             /* the model is not served by the Responses endpoint */
    QUIRK_ALWAYS_STREAMS = 1 << 1,        /* it rejects a request for an object */
    QUIRK_NEVER_STREAMS = 1 << 2,         /* it rejects a request for a stream */
    QUIRK_NO_TOKEN_LIMIT = 1 << 3,        /* it rejects max_output_tokens */
    QUIRK_NO_SYSTEM_ROLE = 1 << 4,        /* in `input`, it takes `developer` but not `system` */
    QUIRK_NO_JSON_OBJECT = 1 << 5,        /* it ignores that format, but honours schemas */
    QUIRK_NO_NAMED_TOOL = 1 << 6,         /* it ignores a tool_choice that names a function */
    QUIRK_FUNCTIONS_ONLY = 1 << 7,        /* it ignores other kinds of tool */
    QUIRK_CACHE_CONTROL = 1 << 8,         /* it caches prompts given a top-level cache_control */
    QUIRK_DOES_NOT_REASON = 1 << 9,       /* so a token limit needs no allowance for reasoning */
    QUIRK_HIDES_REASONING = 1 << 10,      /* it gives encrypted reasoning only when asked */
    QUIRK_NO_REASONING_INCLUDE = 1 << 11, /* it rejects being asked for that */
};

struct capabilities {
    field_set native;    /* its Responses endpoint takes these as Chat spells them */
    field_set chat_only; /* these work only on its Chat endpoint */
    field_set dropped;   /* it rejects or ignores these, and the request can do without them */
    unsigned quirks;
};

static inline void capabilities_add(struct capabilities *to, struct capabilities more) {
    *to = (struct capabilities){to->native | more.native, to->chat_only | more.chat_only,
                                to->dropped | more.dropped, to->quirks | more.quirks};
}
