/* How deeply a schema nests objects, through its references. */
#pragma once

#include "base/buf.h"
#include "migrate/schema/lookup.h"

enum { MAX_LEVELS = 10 };

enum nesting {
    NESTING_FITS,
    NESTING_TOO_DEEP,
    NESTING_UNCLEAR, /* too deep only along references in a recursive schema, which has no depth */
};

/* Unless it fits, appends the way to the first object that lies too deep to `path`. */
enum nesting schema_nesting(const json *schema, struct lookup *lookup, struct buf *path);
