/* Makes requests from the examples in fine-tuning and eval files, which name no model and hold the
 * expected answer. These are OpenAI's forms; any of them may be wrapped in {"item":…}:
 *
 *   {"messages":[…], "tools":[…], LABELS}                 supervised and reinforcement tuning
 *   {"input":{"messages":[…]}, "preferred_output":…}      preference tuning
 *   {"input":[MESSAGES] or "TEXT", "ideal":…}             evals */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Whether the record has one of the forms above, and names no model. */
bool is_example(const json *record);

/* The example's "ideal", its preferred output or its final assistant message, or else NULL. */
const json *example_answer(const json *example);

/* Appends the request for `model`: the example's Chat fields, and its messages up to the final
 * answer. The name of each other member goes to `labels`, followed by a NUL. Returns false if no
 * message is left. */
bool example_write_request(const json *example, const char *model, struct buf *out,
                           struct buf *labels);
