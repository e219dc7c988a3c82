/* Sends spans to an OpenTelemetry collector in batches, from its own thread. Spans wait in a
 * bounded queue, and are dropped and counted when the queue is full, so no request ever waits for
 * the collector. */
#pragma once

#include "config/config.h"

struct exporter;

/* Exports as `config->tracing` says, and retains the config. Fails if no thread can be started. */
struct exporter *exporter_start(struct config *config, struct buf *why);

/* Sends what is queued, for two seconds at most, and frees the exporter. Accepts NULL. */
void exporter_stop(struct exporter *exporter);

/* The config that was passed to exporter_start(). */
const struct config *exporter_config(const struct exporter *exporter);

/* From any thread: queues a sequence of `count` encoded spans. */
void exporter_add(struct exporter *exporter, struct slice spans, size_t count);

/* How long to wait before the next attempt, after `attempts` have failed. Includes up to 50% of
 * random jitter, so that replicas do not all retry at the same moment. */
int64_t exporter_retry_wait(unsigned attempts, int64_t retry_after);

/* From any thread: how many spans did not fit in the queue, or did not reach the collector. */
uint64_t exporter_dropped_spans(struct exporter *exporter);
