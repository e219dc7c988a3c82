/* How one request went, for the log, the metrics and comparisons. */
#pragma once

#include "translate/changes.h"
#include "translate/reply/summary.h"
#include "json/api_error.h"

enum route {
    ROUTE_RESPONSES, /* translated */
    ROUTE_CHAT,      /* a Chat request sent to the old endpoint */
    ROUTE_RELAY,     /* any other API path */
    ROUTE_LOCAL,     /* answered or refused by the proxy before it chose one of those */
    ROUTE_COUNT
};

/* `{0}` is the start. The times are clock_now() readings, and 0 for what never happened. */
struct outcome {
    enum route route;
    changes changes;
    struct reply_summary reply; /* of a translated reply */
    char error_code[48];        /* of a failure, even one after a 200; else empty */
    unsigned calls;             /* made to the upstream */
    unsigned carry_hits;
    unsigned carry_misses;
    bool carry_rejected;
    int64_t sent_at;
    int64_t first_output_at;
    int64_t upstream_done_at;
    int64_t translating; /* time spent on the request and the reply */
};

const char *route_name(enum route route);
void outcome_note_failure(struct outcome *outcome, const struct api_error *error);
void outcome_free(struct outcome *outcome);
