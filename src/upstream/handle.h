/* Private to upstream/: libcurl easy handles. */
#pragma once

#include <curl/curl.h>

#include "upstream/pool.h"

/* A handle with the options that all requests share. libcurl gives a connection only to a handle
 * whose TLS and proxy options match those of the handle that opened the connection. */
CURL *handle_new(const struct pool_options *options);

void handle_set_url(CURL *handle, const char *url);
