/* The parts of a turn that are the same in the reply that made it and in any history that a client
 * sends back. */
#pragma once

#include "base/vec.h"
#include "json/json.h"

/* Decoded text. A legacy function call has an empty id. */
struct call_identity {
    struct slice id;
    struct slice name;
    struct slice arguments;
};

/* `{0}` is an empty turn. Release `calls.items` with alloc_free(). */
struct turn_identity {
    VEC(struct call_identity) calls;
    uint64_t text_hash; /* counts only if there are no calls; 0 for no text */
};

/* Adds text that may be cut anywhere. White space is left out, since clients trim and join. */
void turn_add_text(struct turn_identity *turn, struct slice text);

bool message_is_assistants(const json *message);

/* Reads the calls' ids and names from the assistant messages that begin at `first`, which need not
 * be valid, and with `in_full` the arguments or the text too. Returns the message after them. */
const json *turn_read(struct turn_identity *turn, const json *first, bool in_full,
                      struct arena *arena);
