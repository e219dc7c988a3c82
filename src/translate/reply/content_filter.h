/* Azure's content filter. On Responses it lists its filter results in `content_filters`; on Chat
 * they belong to the prompt, to each choice, or to an error's `innererror`. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Writes the filter results that `holder` has for that source, "prompt" or "completion", if it has
 * any.
 */
void content_filter_put_results(struct buf *out, const json *holder, const char *source);

/* Writes Chat's member `innererror` if `holder` has filter results, and returns whether it did. */
bool content_filter_put_inner_error(struct buf *out, const json *holder);
