/* A run's folder: results.jsonl for requests that are judged, and pending.jsonl for the replies to
 * those that are not yet, so that no reply is paid for twice. Every failure appends its cause to
 * `error`. */
#pragma once

#include "migrate/compare/result.h"
#include "migrate/compare/tally.h"

struct ledger {
    struct line_file results;
    struct line_file pending;
    struct tally *tally;
    uint64_t tokens;            /* spent by this run and earlier ones */
    VEC(uint64_t) fingerprints; /* of earlier runs' results, by index; 0 for none */
    size_t earlier;             /* how many those are */
    struct arena arena;
    VEC(const json *) leftovers; /* earlier runs' pending lines; NULL once claimed */
    bool owes;                   /* a request of this run was left unjudged */
};

/* Reads what earlier runs left. Their failed requests are forgotten if `retry_failed` is set, or if
 * not one call succeeded. Close the ledger after a failure too. */
bool ledger_open(struct ledger *ledger, const char *folder, bool retry_failed, struct buf *error);

/* The fingerprint of an earlier run's result; 0 if there is none. */
uint64_t ledger_earlier(const struct ledger *ledger, size_t index);

/* Gives a trial the replies that earlier runs got for it. */
void ledger_restore(struct ledger *ledger, struct trial *trial);

bool ledger_add_reply(struct ledger *ledger, const struct trial *trial, enum side side,
                      const json *reply, struct buf *error);
bool ledger_add_result(struct ledger *ledger, const struct trial *trial, struct buf *error);

/* Removes pending.jsonl if nothing in it is needed any more. */
void ledger_settle(struct ledger *ledger);

void ledger_close(struct ledger *ledger);
