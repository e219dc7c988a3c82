/* The parts of a turn that stay the same between the original reply and any history that a client
 * sends back. */
#pragma once

#include "base/vec.h"
#include "json/json.h"

/* One tool call, as decoded text. A legacy function call has an empty id. */
struct call_identity {
    struct slice id;
    struct slice name;
    struct slice arguments;
};

/* `{0}` is an empty turn. Release `calls.items` with alloc_free(). */
struct turn_identity {
    VEC(struct call_identity) calls;
    uint64_t text_hash; /* used only if there are no calls; 0 for no text */
};

/* Adds a piece of the turn's text to `text_hash`; the text may be split anywhere. White space is
 * ignored, since clients trim and concatenate messages. */
void turn_add_text(struct turn_identity *turn, struct slice text);

bool message_is_assistants(const json *message);

/* Reads into `turn` the run of assistant messages that begins at `first`; they need not have been
 * validated. Each call's id and name are read. With `in_full`, so are the calls' arguments, or the
 * text if there are no calls. Returns the message after the run. */
const json *turn_read(struct turn_identity *turn, const json *first, bool in_full,
                      struct arena *arena);
