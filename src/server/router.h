/* Takes each request from the HTTP server, admits it, reads its body and hands it to a route. */
#pragma once

#include "server/http/http.h"

/* The context for these events is a `struct worker_context`. */
extern const struct http_events router_events;
