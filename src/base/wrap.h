/* Word wrapping for a terminal. */
#pragma once

#include "base/buf.h"

/* Appends `text` and a newline to a line that has reached column `indent`. Wraps at spaces to stay
 * within `width` characters where possible, and indents further lines by `indent`. */
void add_wrapped(struct buf *out, struct slice text, size_t indent, size_t width);
