/* Checks a value against a JSON Schema. It knows strict mode's keywords, allOf, and oneOf (treated
 * as anyOf), and ignores others. What cannot be decided passes: a "$ref" that points to nothing,
 * and whatever is unchecked when the limit on work is reached. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* On failure appends the first problem to `why`, unless that is NULL, as "PATH: CAUSE":
 * "$.items[2].price: expected number, not a string". */
bool schema_validate(const json *schema, const json *value, struct buf *why);
