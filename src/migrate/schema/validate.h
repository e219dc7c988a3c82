/* Whether a value satisfies a JSON Schema. Keywords outside the strict subset are ignored, apart
 * from allOf and oneOf, which is read as anyOf. Only what is certainly wrong fails: a "$ref" that
 * leads nowhere passes, and so does what is left when a fixed allowance of work runs out. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* On failure appends the first fault to `why`, unless that is NULL, as "PATH: CAUSE":
 * "$.items[2].price: expected number, not a string". */
bool schema_validate(const json *schema, const json *value, struct buf *why);
