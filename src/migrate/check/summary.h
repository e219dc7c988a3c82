/* The findings of a whole file, with identical ones grouped, in bounded memory. `{0}` is empty. */
#pragma once

#include "base/vec.h"
#include "migrate/check/finding.h"

/* What the proxy would do with a request, according to the request's worst finding. */
enum request_status {
    REQUEST_UNCHANGED,
    REQUEST_HAS_UNKNOWN_FIELDS,
    REQUEST_CHANGED,
    REQUEST_FAILS,
    REQUEST_BAD_LINE,
    REQUEST_STATUSES
};

struct check_summary {
    struct arena arena; /* holds the groups' texts */
    VEC(struct finding_group) groups[FINDING_KINDS];
    size_t items; /* requests and bad lines */
    size_t schemas;
    size_t counts[REQUEST_STATUSES];
    size_t requests_with[FINDING_KINDS];
    enum request_status current;
    bool current_has[FINDING_KINDS];
};

/* Adds a finding of the current request, which begins on `line`. */
void check_summary_add(struct check_summary *summary, size_t line, const struct finding *finding);

/* Counts the current request, or bad line, and moves on to the next. */
void check_summary_next(struct check_summary *summary, size_t strict_schemas);

/* Whether any request would fail, or any line was bad. */
bool check_summary_fails(const struct check_summary *summary);

/* Appends the summary, as JSON or for a terminal, with the worst findings first. */
void check_summary_write(struct check_summary *summary, bool as_json, struct buf *out);

void check_summary_free(struct check_summary *summary);
