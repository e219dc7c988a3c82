/* Prometheus series and their text format. A series is identified by a 64-bit key, which packs the
 * metric and a number for each label's value. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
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

/* The key of a series of `metric` whose TRAFFIC_LABELS are copied from the key `like`, and whose
 * fifth label is `last`. */
static inline uint64_t series_like(uint64_t like, enum metric metric, unsigned last) {
    uint64_t traffic = like - SERIES(series_metric(like), 0) - series_label(like, MAX_LABELS - 1);
    return SERIES(metric, 0) + traffic + last;
}

struct counter {
    uint64_t key;
    uint64_t value;
};

/* The values of many series. `{0}` is empty. Memory is allocated only when a series is new. */
struct counters {
    struct map *by_key;
    VEC(struct counter *) all;
    struct arena arena;
};

/* An amount of 0 still creates the series. */
void counters_add(struct counters *counters, uint64_t key, uint64_t amount);
void counters_free(struct counters *counters);

/* Counts a duration in the histogram of `key`, whose last label must be 0. */
void series_observe(struct counters *counters, uint64_t key, int64_t duration);

/* Appends the text exposition of `counters`, and frees them. `values` is indexed by label, and is
 * NULL for a label whose values are known in advance. */
void series_write(struct counters *counters, struct label_values *const values[static LABEL_COUNT],
                  struct buf *out);
