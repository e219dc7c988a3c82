/* Word wrapping for a terminal. */
#pragma once

#include "base/buf.h"

/* Appends `text` and a line break to a line that has reached column `indent`. It breaks at spaces
 * to stay within `width` characters, where it can, and indents each further line as far. */
void add_wrapped(struct buf *out, struct slice text, size_t indent, size_t width);
