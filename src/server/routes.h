/* The three ways in which a request is served. router.c chooses among them. */
#pragma once

#include "server/exchange.h"

/* Answers health checks, metrics, CORS preflights, and requests that must not go upstream. Returns
 * false, having done nothing, for any other request. */
bool local_route_serve(struct exchange *exchange);

/* Serves POST /v1/chat/completions, once its body has been parsed. */
void chat_route_serve(struct exchange *exchange);

/* Whether a relayed request's body, if JSON, must be parsed to find the model that it names. */
bool relay_route_needs_json(const struct exchange *exchange);

/* Relays any other request. Unless the body was parsed, pass its bytes to relay_route_upload()
 * afterwards, and then an empty slice to end it. */
void relay_route_serve(struct exchange *exchange);
void relay_route_upload(struct exchange *exchange, struct slice bytes);
