/* Rewriting an ordinary JSON Schema for strict mode. */
#pragma once

#include "base/buf.h"
#include "migrate/schema/lint.h"

/* Appends the schema as compact JSON with its keys in their order, every object closed, every
 * property required and the optional ones nullable, oneOf as anyOf and allOf merged. Whatever that
 * loses reaches `listener` as a warning. What has no strict form stays, for schema_lint() to find.
 * Returns false if merging would never end, or would multiply the schema's size. */
bool schema_make_strict(const json *schema, struct buf *out, struct fault_listener listener);
