/* Converts an upstream's error, whatever its shape, to OpenAI's error format. */
#pragma once

#include "json/api_error.h"
#include "json/json.h"

/* Reads the error from a reply whose status is not a 2xx. The body may be anything. */
void upstream_error_from_http(int status, struct slice body, struct api_error *error);

/* Reads the error from a failed response or an error event that came with HTTP status 200.
 * `error->status` is derived from the error's code. */
void upstream_error_from_json(const json *holder, struct api_error *error);

/* Reads the provider's own error, if a gateway has wrapped one in `metadata.raw` or in its message.
 * Returns whether there was one. */
bool upstream_error_unwrap(const struct api_error *error, struct api_error *wrapped);

/* The delay in a message such as "try again in 1m12.5s", rounded up to whole seconds; 0 if there is
 * none. */
int64_t upstream_error_retry_delay(const struct api_error *error);
