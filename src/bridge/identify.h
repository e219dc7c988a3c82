/* Inside bridge/: finds out which of the known servers an upstream is, by GET requests that run no
 * model. One request asks, while others that need the answer wait for it. */
#pragma once

#include "bridge/outbound.h"

struct identification;

/* Adds what is known of the upstream's server to the outbound request's capabilities. Returns false
 * if the server has not been asked yet, and the answer would matter to this request. */
bool identify_from_memory(struct outbound *outbound, struct quirks *quirks, int64_t now);

/* Calls `done`, from the loop, once the capabilities have been added or cannot be found. */
struct identification *identify_start(struct outbound *outbound, struct quirks *quirks,
                                      struct transport *transport, loop_callback *done,
                                      void *context);

/* Cancels what still runs. It may be called from `done`, and with NULL. */
void identify_free(struct identification *identification);
