/* What is known about the turns of one model on one upstream. This summary decides how those turns
 * are looked up. It is itself a cache entry, so it lasts as long as the turns do. */
#pragma once

#include "translate/carry/cache.h"
#include "translate/carry/id_evidence.h"

/* `{0}` for a model that has no summary in the cache. */
struct model_summary {
    bool has_replied;
    bool has_reasoned;       /* some turn has had reasoning or a phase to restore */
    bool uses_all_turns;     /* the model also reads the reasoning of turns without calls */
    size_t trusted_in_a_row; /* how many of the latest turns with calls had trusted ids */
    struct id_evidence ids;
    int64_t ids_alike_at; /* when two ids were last seen to be alike */
};

/* `model` is a hash of the upstream and the model's name. */
struct model_summary summary_read(struct carry_cache *cache, uint64_t model, int64_t now);

/* Like summary_read(), but takes a lock on all summaries, which summary_write() releases. */
struct model_summary summary_lock(struct carry_cache *cache, uint64_t model, int64_t now);
void summary_write(struct carry_cache *cache, uint64_t model, int64_t now,
                   const struct model_summary *summary);
