/* The fate of the reasoning of a request's earlier turns, for logs and metrics. */
#pragma once

/* A turn that is known to have had no reasoning is not counted. */
enum recall_result {
    RECALL_RESTORED,
    RECALL_NOT_FOUND,    /* expired, evicted, or never seen by the proxy */
    RECALL_NOT_MATCHED,  /* as for NOT_FOUND, or the client has edited the earlier messages */
    RECALL_STORE_FAILED, /* not in memory, and the shared store gave no answer */
    RECALL_UNUSABLE,     /* the upstream returned reasoning in a form that cannot be sent back */
    RECALL_REJECTED,     /* by the upstream, in this request or an earlier one */
    RECALL_WITHHELD,     /* left out, because the upstream is known to reject it */
    RECALL_RESULT_COUNT
};

/* Why the upstream accepted a reasoning item but did not show it to the model. */
enum discard_reason {
    DISCARD_ORGANIZATION,
    DISCARD_END_USER,
    DISCARD_MODEL,
    DISCARD_PREFIX,
    DISCARD_TURN_BOUNDARY,
    DISCARD_OTHER,
    DISCARD_REASON_COUNT
};

/* The names of both enums' values, in order. The discard reasons are the API's, except "other". */
#define RECALL_RESULT_NAMES                                                                        \
    "restored", "not_found", "not_matched", "store_failed", "unusable", "rejected", "withheld"
#define DISCARD_REASON_NAMES                                                                       \
    "organization_mismatch", "end_user_mismatch", "model_mismatch", "prefix_mismatch",             \
        "turn_boundary", "other"

struct carry_report {
    unsigned turns[RECALL_RESULT_COUNT];
    unsigned discarded[DISCARD_REASON_COUNT]; /* counts reasoning items, not turns */
};
