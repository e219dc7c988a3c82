/* The list of changes made to a request, as reported in the reply header, the log and metrics. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/* What happened to a field. */
enum fate {
    FATE_EMULATED,
    FATE_DROPPED,
    FATE_REFUSED,
    FATE_ADDED,   /* by a config rule */
    FATE_RENAMED, /* by a config rule */
    /* The request went to Chat. Listed for the fields that caused this, and as "route=chat". */
    FATE_CHAT,
    FATE_TRANSLATED, /* nothing was lost, so it is never reported as a change */
    FATE_COUNT
};

struct change {
    char field[48]; /* only letters, digits and _.- so it is safe in a header, label or log */
    enum fate fate;
};

/* `{0}` is empty. After 32 entries, further fields are listed as "other". */
typedef VEC(struct change) changes;

const char *fate_name(enum fate fate);

/* Adds a change, unless the same field is already listed with the same fate. */
void changes_note(changes *list, struct slice field, enum fate fate);
void changes_merge(changes *list, const changes *more);

/* Appends "seed=dropped, max_tokens=emulated". */
void changes_write(const changes *list, struct buf *out);

void changes_free(changes *list);
