/* The files in a run's folder. results.jsonl has the requests that have a verdict. pending.jsonl
 * has the replies to those that do not yet, so that a resumed run pays for no reply twice. */
#pragma once

#include "migrate/compare/result.h"

struct results_store {
    struct line_file results;
    struct line_file pending;
    size_t verdicts[VERDICT_COUNT];
    uint64_t tokens;            /* spent by this run and earlier ones */
    VEC(uint64_t) fingerprints; /* of earlier runs' results, by index; 0 for none */
    size_t earlier_results;
    struct arena arena;
    VEC(const json *) earlier_replies; /* lines of pending.jsonl; NULL once restored */
    bool has_unassessed;               /* this run left a request without a verdict */
};

/* Reads what earlier runs left. The results of failed requests are deleted, so that they are sent
 * again, if `retry_failed` is set or if no call succeeded. Close the store after a failure too. */
bool results_store_open(struct results_store *store, const char *folder, bool retry_failed,
                        struct buf *why);

/* Whether both sides have answered any request, or the old side has one that the new side failed.
 */
bool results_store_has_compared(const struct results_store *store);

/* The fingerprint of an earlier run's result; 0 if there is none. */
uint64_t results_store_earlier(const struct results_store *store, size_t index);

/* Gives a comparison the replies that earlier runs got for it. */
void results_store_restore(struct results_store *store, struct comparison *comparison);

bool results_store_add_reply(struct results_store *store, const struct comparison *comparison,
                             size_t party, const json *reply, struct buf *why);
bool results_store_add_result(struct results_store *store, const struct comparison *comparison,
                              struct buf *why);

/* Removes pending.jsonl if nothing in it is needed any more. */
void results_store_finish(struct results_store *store);

void results_store_close(struct results_store *store);
