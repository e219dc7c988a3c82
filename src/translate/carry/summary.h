/* A summary of the turns that one model on one upstream has made, which says how to look for them.
 * The summary is an entry of the cache too, so it lasts as long as those turns do. */
#pragma once

#include "translate/carry/cache.h"
#include "translate/carry/id_evidence.h"

/* `{0}` for a model of which nothing is kept. */
struct model_summary {
    bool has_replied;
    bool has_reasoned;       /* some turn has had reasoning or a phase to put back */
    bool uses_all_turns;     /* it reads the reasoning of turns without calls too */
    size_t trusted_in_a_row; /* of its latest turns with calls, by their ids */
    struct id_evidence ids;
    int64_t ids_alike_at; /* when two ids were last seen to be alike */
};

/* `model` is a hash of the upstream and the model's name. */
struct model_summary summary_read(struct carry_cache *cache, uint64_t model, int64_t now);

/* Reads a summary, and keeps other threads from changing any until summary_write(). */
struct model_summary summary_lock(struct carry_cache *cache, uint64_t model, int64_t now);
void summary_write(struct carry_cache *cache, uint64_t model, int64_t now,
                   const struct model_summary *summary);
