/* Private to bridge/: finds out what kind of server (see servers.h) is serving a model, using GET
 * requests that run no model. If several client requests need to know, one asks and the rest
 * wait. */
#pragma once

#include "bridge/outbound.h"

struct identification;

/* If the model's server has already been identified, adds its capabilities to `outbound`. */
void identify_from_memory(struct outbound *outbound, struct quirks *quirks, int64_t now);

/* Whether the server is unidentified, and some known server would need this request translated
 * differently. */
bool identify_is_needed(const struct outbound *outbound, const struct translation *translation);

/* Identifies the server and adds its capabilities to `outbound`. Then calls `done` from the loop,
 * even if the server could not be identified. */
struct identification *identify_start(struct outbound *outbound, struct quirks *quirks,
                                      struct transport *transport, loop_callback *done,
                                      void *context);

/* Cancels any running request. May be called from `done`, and with NULL. */
void identify_free(struct identification *identification);
