/* The files in a run's folder. results.jsonl has the requests that have a verdict. pending.jsonl
 * has the replies to requests that have none yet, so that a resumed run pays for no reply twice.
 * A pending line is either one reply, or a whole result that must be graded again. */
#pragma once

#include "migrate/compare/result.h"

/* Where a line is in its file, in bytes. */
struct line_place {
    off_t offset;
    size_t size;
};

/* What earlier runs stored for one entry of the input. */
struct earlier {
    uint64_t fingerprint; /* of the entry's result; 0 if there is no result */
    uint64_t grade_fingerprint;
    enum score_source source;
    bool is_pending;                /* the result is in pending.jsonl, waiting to be graded again */
    bool needs_grading;             /* set by the plan: grade the stored replies again */
    VEC(struct line_place) pending; /* the entry's lines in pending.jsonl */
};

struct results_store {
    struct line_file results;
    struct line_file pending;
    size_t verdicts[VERDICT_COUNT];
    uint64_t tokens;             /* spent by this run and earlier ones */
    VEC(struct earlier) earlier; /* by index */
    size_t earlier_results;
    bool has_unassessed; /* this run left a request without a verdict */
};

/* Reads the files of earlier runs. If `retry_failed` is set, or if every earlier request failed,
 * deletes the results of failed requests, so that those requests are sent again. Call
 * results_store_close() even if this fails. */
bool results_store_open(struct results_store *store, const char *folder, bool retry_failed,
                        struct buf *why);

/* Whether any result tells something about the new side. */
bool results_store_has_compared(const struct results_store *store);

/* NULL unless an earlier run left a result for the entry at `index`, in either file. */
struct earlier *results_store_earlier(const struct results_store *store, size_t index);

/* Calls result_change() with the stored result for the comparison's entry. */
const char *results_store_change(const struct results_store *store,
                                 const struct comparison *comparison);

/* Moves the results that need grading to pending.jsonl. */
bool results_store_reopen(struct results_store *store, struct buf *why);

/* Gives a comparison the replies that earlier runs got for its request. */
void results_store_restore(struct results_store *store, struct comparison *comparison);

bool results_store_add_reply(struct results_store *store, const struct comparison *comparison,
                             size_t party, const json *reply, struct buf *why);
bool results_store_add_result(struct results_store *store, const struct comparison *comparison,
                              struct buf *why);

/* Removes pending.jsonl if nothing in it is needed any more. */
void results_store_finish(struct results_store *store);

void results_store_close(struct results_store *store);
