/* Inside bridge/: finds out which of the known servers serves a model, by GET requests that run no
 * model. Only one client request asks; others that need the answer wait for it. */
#pragma once

#include "bridge/outbound.h"

struct identification;

/* If the model's server has already been identified, adds that server's capabilities to the
 * request's. */
void identify_from_memory(struct outbound *outbound, struct quirks *quirks, int64_t now);

/* Whether the server is unidentified, and some known server would need this request translated
 * differently. */
bool identify_is_needed(const struct outbound *outbound, const struct translation *translation);

/* Calls `done`, from the loop, once the capabilities have been added or cannot be found. */
struct identification *identify_start(struct outbound *outbound, struct quirks *quirks,
                                      struct transport *transport, loop_callback *done,
                                      void *context);

/* Cancels any running request. May be called from `done`, and with NULL. */
void identify_free(struct identification *identification);
