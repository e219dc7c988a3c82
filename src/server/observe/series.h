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
    LABEL_SIDE,
    LABEL_MODEL,
    LABEL_UPSTREAM_MODEL,
    LABEL_CAUSE,
    LABEL_STATUS,
    LABEL_CODE,
    LABEL_KIND,
    LABEL_REASON,
    LABEL_FIELD,
    LABEL_FATE,
    LABEL_CARRY,
    LABEL_RECALL,
    LABEL_DISCARD,
    LABEL_VERDICT,
    LABEL_RELOAD,
    LABEL_VERSION,
    LABEL_COUNT
};

/* The labels by which old traffic is compared with new. */
#define TRAFFIC_LABELS LABEL_ROUTE, LABEL_SIDE, LABEL_MODEL, LABEL_UPSTREAM_MODEL

enum token_kind { KIND_PROMPT, KIND_COMPLETION, KIND_CACHED, KIND_CACHE_WRITE, KIND_REASONING };
enum carry_result { CARRY_HIT, CARRY_MISS, CARRY_REJECTED };

enum { MAX_LABELS = 5, LABEL_BITS = 11, MAX_LABEL_NUMBER = (1 << LABEL_BITS) - 1 };

/* The key of a metric's series: `SERIES(METRIC_CHANGES, field, fate)`. Labels that are left out
 * are 0. Keys sort by metric, then by each label in turn. */
#define SERIES(metric, ...) series_key(metric, (uint64_t[MAX_LABELS]){__VA_ARGS__})

/* Written without a loop, so that the compiler folds the constant labels. */
static inline uint64_t series_key(enum metric metric, const uint64_t labels[static MAX_LABELS]) {
    return (uint64_t)metric << 5 * LABEL_BITS | labels[0] << 4 * LABEL_BITS |
           labels[1] << 3 * LABEL_BITS | labels[2] << 2 * LABEL_BITS | labels[3] << LABEL_BITS |
           labels[4];
}

static inline enum metric series_metric(uint64_t key) {
    return (enum metric)(key >> MAX_LABELS * LABEL_BITS);
}

static inline unsigned series_label(uint64_t key, int nth) {
    return key >> (MAX_LABELS - 1 - nth) * LABEL_BITS & MAX_LABEL_NUMBER;
}

/* The series of `metric` that has the TRAFFIC_LABELS of the series `like`, and then `last`. */
static inline uint64_t series_like(uint64_t like, enum metric metric, unsigned last) {
    uint64_t traffic = like - SERIES(series_metric(like), 0) - series_label(like, MAX_LABELS - 1);
    return SERIES(metric, 0) + traffic + last;
}

/* Counts a duration in the histogram of `key`, whose last label must be 0. */
void series_observe(struct counter_map *counters, uint64_t key, int64_t duration);

/* Appends the text exposition of `counters`, and frees them. `values` has an entry for each label
 * whose values are not known in advance. */
void series_write(struct counter_map *counters,
                  struct label_values *const values[static LABEL_COUNT], struct buf *out);
