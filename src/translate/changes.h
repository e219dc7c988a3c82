/* What a request lost or gained on its way: the report behind "nothing changes silently". */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

enum fate {
    FATE_EMULATED,
    FATE_DROPPED,
    FATE_REFUSED,
    FATE_ADDED,   /* by an operator's rule */
    FATE_RENAMED, /* likewise */
    FATE_CHAT,    /* of "route": the old endpoint answered */
    FATE_COUNT
};

struct change {
    char field[48]; /* only letters, digits and _.- so it is safe in a header, label or log */
    enum fate fate;
};

/* `{0}` is empty. Past a few dozen entries, further fields are listed as "other". */
typedef VEC(struct change) changes;

const char *fate_name(enum fate fate);

/* Lists a field once, however often it is noted. */
void changes_note(changes *list, struct slice field, enum fate fate);
void changes_merge(changes *list, const changes *more);

/* Appends "seed=dropped, max_tokens=emulated". */
void changes_write(const changes *list, struct buf *out);

void changes_free(changes *list);
