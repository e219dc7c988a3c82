/* Compares JSON by value: key order, escapes and the spelling of numbers are ignored, and numbers
 * of any length are compared exactly. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Appends a canonical form: two values get the same text if and only if they are equal. */
void json_add_canonical(struct buf *out, const json *value);

/* A missing value (NULL) equals only another missing value. */
bool json_equal(const json *a, const json *b);

/* Whether the value is a number with no fraction, however large. */
bool json_is_whole(const json *value);
