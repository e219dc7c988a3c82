/* Converts an upstream's error, whatever its shape, to OpenAI's error format. */
#pragma once

#include "json/api_error.h"
#include "json/json.h"

/* From a reply whose status is not a success. The body may be anything. */
void upstream_error_from_http(int status, struct slice body, struct api_error *error);

/* From a failed response or an error event inside a 200; the status follows from the code. */
void upstream_error_from_json(const json *holder, struct api_error *error);

/* Reads the provider's own error, which a router such as OpenRouter puts in `metadata.raw`. */
bool upstream_error_unwrap(const struct api_error *error, struct api_error *wrapped);
