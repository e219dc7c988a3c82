/* Prometheus series and their text format. A series is a metric with a number for each label's
 * value, packed into one 64-bit key of a counter map. */
#pragma once

#include "base/buf.h"
#include "server/observe/counter_map.h"
#include "server/observe/label_values.h"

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

/* Counts a duration in the histogram of `key`, whose third label must be 0. */
void series_observe(struct counter_map *counters, uint64_t key, int64_t duration);

/* Appends the text exposition of `counters`, and frees them. `values` has an entry for each label
 * whose values are not known in advance. */
void series_write(struct counter_map *counters,
                  struct label_values *const values[static LABEL_COUNT], struct buf *out);
