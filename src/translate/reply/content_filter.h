/* Azure's content filter. On Responses, Azure lists the filter's results in `content_filters`. On
 * Chat, the results are attached to the prompt, to each choice, or to an error's `innererror`. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Writes `holder`'s filter results for `source` ("prompt" or "completion"), if there are any. */
void content_filter_put_results(struct buf *out, const json *holder, const char *source);

/* Writes Chat's member `innererror` if `holder` has filter results, and returns whether it did. */
bool content_filter_put_inner_error(struct buf *out, const json *holder);
