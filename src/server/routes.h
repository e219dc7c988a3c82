/* The three ways in which a request is served. router.c chooses among them. */
#pragma once

#include "server/exchange.h"

/* Answers health checks, metrics, CORS preflights, and requests that must not go upstream. Returns
 * false, having done nothing, for any other request. */
bool local_route_serve(struct exchange *exchange);

/* Serves POST /v1/chat/completions, once its body has been parsed. */
void chat_route_serve(struct exchange *exchange);

/* Relays any other request. If its body must be edited, that is parsed first. Otherwise the body
 * follows through relay_route_upload(), where empty bytes end it. */
bool relay_route_needs_body(const struct exchange *exchange);
void relay_route_serve(struct exchange *exchange);
void relay_route_upload(struct exchange *exchange, struct slice bytes);
