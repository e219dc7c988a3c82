/* How deeply a schema nests objects, through its references. */
#pragma once

#include "base/buf.h"
#include "schema/lookup.h"

enum { MAX_LEVELS = 10 };

enum nesting {
    NESTING_FITS,
    NESTING_TOO_DEEP,
    NESTING_UNCLEAR, /* too deep only when the references of a recursive schema are followed */
};

/* Unless the result is NESTING_FITS, appends to `path` the location of the first object that is
 * nested too deeply. */
enum nesting schema_nesting(const json *schema, struct lookup *lookup, struct buf *path);
