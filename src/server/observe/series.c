#include "server/observe/series.h"

#include "base/clock.h"
#include "server/observe/metrics.h"

#define PREFIX "chat2responses_"

enum type { COUNTER, GAUGE, HISTOGRAM };

static const char *const type_names[] = {"counter", "gauge", "histogram"};

static const struct declaration {
    const char *name;
    const char *help;
    enum type type;
    enum label labels[MAX_LABELS];
} declarations[METRIC_COUNT] = {
#define METRIC(id, name, type, help, ...) [METRIC_##id] = {PREFIX name, help, type, {__VA_ARGS__}},
#include "server/observe/metrics.def"
#undef METRIC
};

static const struct {
    const char *name;
    /* The label's values, NULL-terminated. Empty if they are not fixed, or if value_name() gets
     * them from another function. */
    const char *values[8];
} labels[LABEL_COUNT] = {
    [LABEL_ROUTE] = {.name = "route"},
    [LABEL_SIDE] = {.name = "side"},
    [LABEL_MODEL] = {.name = "model"},
    [LABEL_UPSTREAM_MODEL] = {.name = "upstream_model"},
    [LABEL_CAUSE] = {.name = "cause"},
    [LABEL_STATUS] = {.name = "status"},
    [LABEL_CODE] = {.name = "code"},
    [LABEL_KIND] = {"kind", {"prompt", "completion", "cached", "cache_write", "reasoning"}},
    [LABEL_REASON] = {.name = "reason"},
    [LABEL_FIELD] = {.name = "field"},
    [LABEL_FATE] = {.name = "fate"},
    [LABEL_RECALL] = {"result", {RECALL_RESULT_NAMES, NULL}},
    [LABEL_DISCARD] = {"reason", {DISCARD_REASON_NAMES, NULL}},
    [LABEL_VERDICT] = {.name = "verdict"},
    [LABEL_RELOAD] = {"result", {"failure", "success"}},
    [LABEL_VERSION] = {"version", {C2R_VERSION}},
};

void counters_add(struct counters *counters, uint64_t key, uint64_t amount) {
    struct counter *counter =
        map_insert(&counters->by_key, &counters->arena, key, S(""), sizeof *counter);
    if (!counter->key) {
        counter->key = key;
        VEC_PUSH(&counters->all, counter);
    }
    counter->value += amount;
}

void counters_free(struct counters *counters) {
    alloc_free(counters->all.items);
    arena_free(&counters->arena);
}

/* In a histogram's keys, the last label is the bucket: 0 to 14, or 15 for +Inf. 16 is the sum. */
enum { BUCKETS = 15, SUM = BUCKETS + 1 };

static const int64_t *bounds_of(enum metric metric) {
    static const int64_t microseconds[BUCKETS] = {
        10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, SECOND};
    static const int64_t seconds[BUCKETS] = {
        10 * MILLISECOND,  25 * MILLISECOND, 50 * MILLISECOND, 100 * MILLISECOND, 250 * MILLISECOND,
        500 * MILLISECOND, SECOND,           2 * SECOND,       5 * SECOND,        10 * SECOND,
        20 * SECOND,       60 * SECOND,      120 * SECOND,     300 * SECOND,      600 * SECOND};
    return metric == METRIC_OWN_TIME ? microseconds : seconds;
}

void series_observe(struct counters *counters, uint64_t key, int64_t duration) {
    const int64_t *bounds = bounds_of(series_metric(key));
    unsigned bucket = 0;
    while (bucket < BUCKETS && duration > bounds[bucket])
        bucket++;
    counters_add(counters, key + bucket, 1);
    counters_add(counters, key + SUM, (uint64_t)MAX(duration, 0));
}

struct page {
    struct label_values *const *values;
    struct buf *out;
};

static const char *value_name(struct page page, enum label label, unsigned number) {
    switch (label) {
    case LABEL_ROUTE:
        return route_name((enum route)number);
    case LABEL_SIDE:
        return side_name((enum side)number);
    case LABEL_CAUSE:
        return chat_cause_name((enum chat_cause)number);
    case LABEL_REASON:
        return finish_name((enum finish)number);
    case LABEL_FATE:
        return fate_name((enum fate)number);
    default:
        return page.values[label] ? label_values_name(page.values[label], number)
                                  : labels[label].values[number];
    }
}

/* Label values never hold a line break, so only quotes and backslashes need escaping. */
static void add_escaped(struct buf *out, const char *text) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buf_add_char(out, '\\');
        buf_add_char(out, *text);
    }
}

/* Appends a sample's name and labels. `bound` is a bucket's upper bound, or NULL. */
static void start_sample(struct page page, uint64_t key, const char *suffix, const char *bound) {
    const struct declaration *metric = &declarations[series_metric(key)];
    buf_printf(page.out, "%s%s", metric->name, suffix);
    int nth = 0;
    for (; nth < MAX_LABELS && metric->labels[nth]; nth++) {
        enum label label = metric->labels[nth];
        buf_printf(page.out, "%c%s=\"", nth ? ',' : '{', labels[label].name);
        if (label == LABEL_STATUS)
            buf_add_int(page.out, series_label(key, nth));
        else
            add_escaped(page.out, value_name(page, label, series_label(key, nth)));
        buf_add_char(page.out, '"');
    }
    if (bound)
        buf_printf(page.out, "%cle=\"%s\"", nth ? ',' : '{', bound);
    buf_add_text(page.out, nth || bound ? "} " : " ");
}

static void end_sample(struct page page, uint64_t value) {
    buf_printf(page.out, "%llu\n", (unsigned long long)value);
}

/* Writes the histogram that starts at `entry`, and returns the entry after it. */
static struct counter **write_histogram(struct page page, struct counter **entry) {
    uint64_t key = (*entry)->key - series_label((*entry)->key, MAX_LABELS - 1);
    uint64_t count = 0;
    struct buf bound = {0};
    for (unsigned bucket = 0; bucket <= BUCKETS; bucket++) {
        if ((*entry)->key == key + bucket)
            count += (*entry++)->value;
        buf_clear(&bound);
        if (bucket < BUCKETS)
            buf_printf(&bound, "%g", (double)bounds_of(series_metric(key))[bucket] / SECOND);
        start_sample(page, key, "_bucket", bucket < BUCKETS ? buf_text(&bound) : "+Inf");
        end_sample(page, count);
    }
    buf_free(&bound);
    start_sample(page, key, "_sum", NULL);
    buf_printf(page.out, "%.6f\n", (double)(*entry)->value / SECOND);
    start_sample(page, key, "_count", NULL);
    end_sample(page, count);
    return entry + 1;
}

/* Counters whose labels are known in advance start at 0, so that Prometheus sees their first
 * increase. */
static void add_zeros(struct counters *counters, enum metric id) {
    const struct declaration *metric = &declarations[id];
    enum label label = metric->labels[0];
    if (metric->type != COUNTER || metric->labels[1])
        return;
    for (unsigned number = 0; label ? labels[label].values[number] != NULL : number == 0; number++)
        counters_add(counters, SERIES(id, number), 0);
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = (*(struct counter *const *)left)->key;
    uint64_t b = (*(struct counter *const *)right)->key;
    return (a > b) - (a < b);
}

void series_write(struct counters *counters, struct label_values *const values[static LABEL_COUNT],
                  struct buf *out) {
    struct page page = {values, out};
    for (enum metric id = METRIC_NONE + 1; id < METRIC_COUNT; id++)
        add_zeros(counters, id);
    counters_add(counters, SERIES(METRIC_COUNT, 0), 0); /* a sentinel that sorts last */
    struct counter **entry = counters->all.items;
    qsort(entry, counters->all.count, sizeof(struct counter *), compare_keys);
    for (enum metric id = METRIC_NONE + 1; id < METRIC_COUNT; id++) {
        const struct declaration *metric = &declarations[id];
        buf_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                   type_names[metric->type]);
        while (series_metric((*entry)->key) == id) {
            if (metric->type == HISTOGRAM) {
                entry = write_histogram(page, entry);
                continue;
            }
            start_sample(page, (*entry)->key, "", NULL);
            end_sample(page, (*entry++)->value);
        }
    }
    counters_free(counters);
}

void metrics_describe(struct buf *out) {
    buf_add_text(out, "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
    for (enum metric id = METRIC_NONE + 1; id < METRIC_COUNT; id++) {
        const struct declaration *metric = &declarations[id];
        buf_printf(out, "| `%s` | %s |", metric->name, type_names[metric->type]);
        for (int nth = 0; nth < MAX_LABELS && metric->labels[nth]; nth++)
            buf_printf(out, "%s `%s`", nth ? "," : "", labels[metric->labels[nth]].name);
        buf_printf(out, " | %s |\n", metric->help);
    }
}
