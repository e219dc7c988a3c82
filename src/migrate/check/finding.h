/* One thing that `check` has to say about one request. */
#pragma once

#include "base/buf.h"

/* Worst first. */
enum finding_kind {
    FINDING_BAD_LINE,
    FINDING_INVALID,
    FINDING_REFUSED,
    FINDING_SCHEMA_ERROR,
    FINDING_SCHEMA_WARNING, /* from here on, the request would still succeed */
    FINDING_CHAT,
    FINDING_DROPPED,
    FINDING_EMULATED,
    FINDING_RENAMED,
    FINDING_ADDED,
    FINDING_KINDS
};

/* Texts that do not apply are NULL or empty. */
struct finding {
    enum finding_kind kind;
    const char *field;
    const char *schema; /* the name of the tool or format */
    const char *path;
    const char *rule;
    const char *message;
    const char *remedy;
};

static inline bool finding_fails(const struct finding *finding) {
    return finding->kind < FINDING_SCHEMA_WARNING;
}

const char *finding_kind_name(enum finding_kind kind);

/* Puts its members into an open JSON object. */
void finding_put(const struct finding *finding, struct buf *out);

/* Appends what it is about: a field, or a path and its schema's name. Safe for a terminal. */
void finding_add_subject(const struct finding *finding, struct buf *out);

/* Appends "KIND: SUBJECT: MESSAGE. REMEDY." and a newline. Safe for a terminal. */
void finding_print(const struct finding *finding, struct buf *out);

/* Appends "MESSAGE. REMEDY.", or nothing if it has neither. Safe for a terminal. */
void finding_add_advice(const struct finding *finding, struct buf *out);
