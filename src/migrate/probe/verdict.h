/* Turns an experiment's evidence into a verdict on the feature. */
#pragma once

#include "migrate/probe/features.h"

enum probe_verdict {
    PROBE_WORKS,
    PROBE_EMULATED,
    PROBE_TAKES_CHAT,
    PROBE_IGNORED,
    PROBE_FAILS,
    PROBE_UNCLEAR,
    PROBE_VERDICTS
};

struct probe_result {
    const struct feature *feature;
    enum probe_verdict verdict;
    struct buf detail;  /* what was observed; may quote the server */
    const char *remedy; /* NULL if there is nothing to do */
};

/* The caller frees the result's `detail`. */
struct probe_result probe_judge(const struct feature *feature, struct evidence evidence);

/* Appends "HTTP 400: MESSAGE". */
void probe_describe_failure(const struct answer *answer, struct buf *out);
