/* What counting and exposition share: a series is a metric and its labels' numbers, packed into the
 * key of a sum. */
#pragma once

#include "base/buf.h"
#include "server/observe/sums.h"
#include "server/observe/vocabulary.h"

enum metric {
    METRIC_NONE,
#define METRIC(id, ...) METRIC_##id,
#include "server/observe/metrics.def"
#undef METRIC
    METRIC_COUNT
};

enum label {
    LABEL_NONE,
    LABEL_ROUTE,
    LABEL_MODEL,
    LABEL_STATUS,
    LABEL_CODE,
    LABEL_KIND,
    LABEL_REASON,
    LABEL_FIELD,
    LABEL_FATE,
    LABEL_CARRY,
    LABEL_VERDICT,
    LABEL_RELOAD,
    LABEL_VERSION,
    LABEL_COUNT
};

enum token_kind { KIND_PROMPT, KIND_COMPLETION, KIND_CACHED, KIND_CACHE_WRITE, KIND_REASONING };
enum carry_result { CARRY_HIT, CARRY_MISS, CARRY_REJECTED };

enum { MAX_LABELS = 3, LABEL_BITS = 16 };

/* Keys sort by metric, then by each label in turn. Labels that the metric lacks are 0. */
static inline uint64_t series(enum metric metric, unsigned first, unsigned second, unsigned third) {
    return (uint64_t)metric << 3 * LABEL_BITS | (uint64_t)first << 2 * LABEL_BITS |
           (uint64_t)second << LABEL_BITS | third;
}

/* Counts a duration in the histogram of `key`, whose last label must be free. */
void series_observe(struct sums *sums, uint64_t key, int64_t duration);

/* Appends the text exposition of `sums`, and frees them. `words` has the labels whose values are
 * not known in advance. */
void series_write(struct sums *sums, struct vocabulary *const words[static LABEL_COUNT],
                  struct buf *out);
