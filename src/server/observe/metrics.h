/* Prometheus metrics. Each thread counts in a shard of its own, and a scrape adds them up. */
#pragma once

#include "bridge/store/store.h"
#include "server/observe/record.h"

struct metrics;
struct metrics_shard;

struct metrics *metrics_new(void);

/* Frees the shards too. */
void metrics_free(struct metrics *metrics);

/* May be called from any thread. Threads may share a shard, but one shard each is quickest. */
struct metrics_shard *metrics_add_shard(struct metrics *metrics);

void metrics_record(struct metrics_shard *shard, const struct request_record *record);

/* `verdict` is the name of a comparison's verdict, or "shed" if the comparison was skipped. */
void metrics_count_shadow(struct metrics *metrics, const char *verdict);

/* From any thread. */
void metrics_count_reload(struct metrics *metrics, bool succeeded);

/* Values that other modules keep, and that are read at each scrape. */
struct gauges {
    size_t requests_in_flight;
    size_t bytes_in_flight;
    size_t carry_bytes;
    uint64_t dropped_spans;
    bool has_store;
    struct store_figures store;
};

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends the text exposition. From any thread. */
void metrics_write(struct metrics *metrics, const struct gauges *gauges, struct buf *out);

/* Appends the reference table of the metrics, as Markdown. */
void metrics_describe(struct buf *out);
