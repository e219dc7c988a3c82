/* One thing that `check` reports about one request. */
#pragma once

#include "base/buf.h"
#include "schema/lint.h"

/* Worst first. */
enum finding_kind {
    FINDING_BAD_LINE,
    FINDING_INVALID,
    FINDING_REFUSED,
    FINDING_SCHEMA_ERROR,
    FINDING_SCHEMA_WARNING, /* this kind and the kinds after it do not fail the check */
    FINDING_MAY_FAIL, /* this kind and the next depend on which fields the new model accepts */
    FINDING_MAY_DROP,
    FINDING_UNKNOWN,
    FINDING_CHAT,
    FINDING_DROPPED,
    FINDING_EMULATED,
    FINDING_RENAMED,
    FINDING_ADDED,
    FINDING_LEFT_OFF, /* a member of a fine-tuning or eval example that is not sent */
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

struct finding finding_of_problem(const struct schema_problem *problem);

/* Writes the finding's members into an open JSON object. */
void finding_put(const struct finding *finding, struct buf *out);

/* Appends the finding's subject: a field, or a path and its schema's name. Safe for a terminal. */
void finding_add_subject(const struct finding *finding, struct buf *out);

/* Appends "KIND: SUBJECT: MESSAGE. REMEDY." and a newline. Safe for a terminal. */
void finding_print(const struct finding *finding, struct buf *out);

/* Appends "MESSAGE. REMEDY.", or nothing if the finding has neither. Safe for a terminal. */
void finding_add_advice(const struct finding *finding, struct buf *out);
