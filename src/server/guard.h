/* Access control: client keys, and requests from web pages. */
#pragma once

#include "base/headers.h"
#include "config/config.h"
#include "json/api_error.h"

/* Whether the request's Origin header is listed in cors-origins. */
bool is_listed_origin(const struct config *config, const struct headers *headers);

/* Refuses web pages that are not in cors-origins, by returning false with a 403 in `error`. If the
 * proxy holds an upstream key and has no client keys, checks every request; otherwise only
 * preflights. */
bool guard_web_pages(const struct config *config, const struct headers *headers, bool is_preflight,
                     struct api_error *error);

/* Returns false, with a 401, if client keys are set and the request presents none of them. */
bool guard_client_key(const struct config *config, const struct headers *headers,
                      struct api_error *error);

/* Appends the CORS headers that let a listed origin read a reply and all of its headers. */
void add_cors_headers(const struct headers *request, struct headers *reply);
