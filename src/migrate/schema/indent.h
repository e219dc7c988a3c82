/* JSON laid out for people. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Appends the value with two spaces a level. A list of scalars stays on one line. */
void json_add_indented(struct buf *out, const json *value, int level);
