/* Converts an upstream's error, whatever its shape, to OpenAI's error format. */
#pragma once

#include "json/api_error.h"
#include "json/json.h"

/* From a reply whose status is not a success. The body may be anything. */
void upstream_error_from_http(int status, struct slice body, struct api_error *error);

/* From a failed response or an error event inside a 200; the status follows from the code. */
void upstream_error_from_json(const json *holder, struct api_error *error);

/* Reads the provider's own error, which a gateway puts in `metadata.raw` or into its message. */
bool upstream_error_unwrap(const struct api_error *error, struct api_error *wrapped);

/* The whole seconds in a message's "try again in 1m12.5s", or 0. */
int64_t upstream_error_retry_delay(const struct api_error *error);
