#pragma once

#include "base/buf.h"

/* Appends `text` with each %XX undone. A % that starts no such escape stays. */
void percent_decode(struct slice text, struct buf *out);
