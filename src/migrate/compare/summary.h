/* Writes the conclusion of a run from its tally, for the report page and for a terminal. */
#pragma once

#include "base/buf.h"
#include "migrate/compare/tally.h"

/* Writes this object:
 *
 *   {"answer":"…", "safe":true|false|null, "requests":9, "unsettled":0, "calls":36, "tokens":812,
 *    "verdicts":{"new-fails":0,…},                          all seven, worst first
 *    "causes":[{"verdict":"differs","cause":"text","count":1},…],        none with a count of 0
 *    "drift":{"requests":9,"old_old":0.1,"new_old":0.2,"p":0.16,"exceeds":false,"answer":"…"},
 *    "measures":[{"name":"total_ms","label":"Total time (ms)",
 *                 "old":{"n":9,"p50":1.5,"p90":2,"p99":2},"new":{…}},…]}
 *
 * `safe` is null if nothing was compared. The measures are prompt_tokens, completion_tokens,
 * cached_tokens, first_token_ms and total_ms, from the first reply of each side where both
 * succeeded, to four significant digits. Percentiles are null where `n` is 0. */
void summary_put(const struct tally *tally, struct buf *out, const char *key);

/* Appends the same as a few lines for a terminal. No text from the results is in them. */
void summary_print(const struct tally *tally, struct buf *out);
