/* Inside bridge/: finds out which of the known servers serves a model, by GET requests that run no
 * model. One request asks, while others that need the answer wait for it. */
#pragma once

#include "bridge/outbound.h"

struct identification;

/* Adds what has been found out about the model's server to the outbound request's capabilities. */
void identify_from_memory(struct outbound *outbound, struct quirks *quirks, int64_t now);

/* Whether the server is not known, and one of the known ones would need another translation. */
bool identify_is_needed(const struct outbound *outbound, const struct translation *translation);

/* Calls `done`, from the loop, once the capabilities have been added or cannot be found. */
struct identification *identify_start(struct outbound *outbound, struct quirks *quirks,
                                      struct transport *transport, loop_callback *done,
                                      void *context);

/* Cancels what still runs. It may be called from `done`, and with NULL. */
void identify_free(struct identification *identification);
