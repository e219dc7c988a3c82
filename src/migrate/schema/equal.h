/* JSON compared by value: key order, escapes and the spelling of numbers do not count, and numbers
 * of any length are exact. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Appends JSON text that is the same for equal values and for no others; nothing for NULL. */
void json_add_canonical(struct buf *out, const json *value);

/* A missing value equals only another. */
bool json_equal(const json *a, const json *b);

/* Whether the value is a number with no fraction, however large. */
bool json_is_whole(const json *value);
