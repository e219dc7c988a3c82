/* Rewriting an ordinary JSON Schema for strict mode. */
#pragma once

#include "base/buf.h"
#include "schema/lint.h"

/* Appends the rewritten schema as compact JSON, in the original key order. Objects get
 * "additionalProperties": false, every property becomes required (optional ones also become
 * nullable), oneOf becomes anyOf, allOf is merged, and a tuple gets "items". `listener` is warned
 * of each constraint that is lost. Parts with no strict form are left as they are, for
 * schema_lint() to report. Returns false if merging would never end, or would make the schema far
 * larger. */
bool schema_make_strict(const json *schema, struct buf *out, struct problem_listener listener);
