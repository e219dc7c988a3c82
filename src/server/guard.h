/* Who may use the proxy. */
#pragma once

#include "base/headers.h"
#include "config/config.h"
#include "json/api_error.h"

/* The key that a client presents, in any of the usual headers; empty if there is none. */
struct slice presented_key(const struct headers *headers);

/* Whether the request comes from a web page that the operator has listed. */
bool is_listed_origin(const struct config *config, const struct headers *headers);

/* False, with a 403, for a web page that would be using a key of the proxy's own. */
bool guard_against_pages(const struct config *config, const struct headers *headers,
                         struct api_error *error);

/* False, with a 401, if there are client keys and the request has none of them. */
bool guard_with_keys(const struct config *config, const struct headers *headers,
                     struct api_error *error);

/* Appends what lets a listed origin read a reply, and all of its headers. */
void add_cors_headers(const struct headers *request, struct headers *reply);
