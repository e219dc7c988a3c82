/* The three ways in which a request is served. router.c chooses among them. */
#pragma once

#include "server/exchange.h"

/* Answers health checks, metrics, CORS preflights, and requests that must not go upstream. Returns
 * false, having done nothing, for any other request. */
bool local_route_serve(struct exchange *exchange);

/* Serves POST /v1/chat/completions, once its body has been parsed. */
void chat_route_serve(struct exchange *exchange);

/* Whether the body of a relayed request must be parsed if it is JSON, because the model that it
 * names matters. */
bool relay_route_needs_json(const struct exchange *exchange);

/* Relays any other request. A body that has not been parsed follows through relay_route_upload(),
 * where empty bytes end it. */
void relay_route_serve(struct exchange *exchange);
void relay_route_upload(struct exchange *exchange, struct slice bytes);
