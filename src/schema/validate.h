/* Checks a value against a JSON Schema. The keywords checked are those of strict mode, plus allOf
 * and oneOf (treated as anyOf); others are ignored. Anything undecidable counts as valid: a "$ref"
 * with no target, and any part still unchecked when the limit on work is reached. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* On failure, appends the first problem to `why` (which may be NULL) as "PATH: CAUSE", such as
 * "$.items[2].price: expected number, not a string". */
bool schema_validate(const json *schema, const json *value, struct buf *why);
