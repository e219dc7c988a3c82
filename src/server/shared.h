/* The state that all worker threads share. */
#pragma once

#include "base/budget.h"
#include "bridge/canary.h"
#include "bridge/quirks.h"
#include "bridge/store/store.h"
#include "config/config.h"
#include "migrate/compare/capture.h"
#include "migrate/compare/shadow.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/observe/traces/exporter.h"
#include "translate/carry/cache.h"

struct shared {
    int listener;
    atomic_bool stopping;
    struct budget requests;
    struct budget memory;
    struct budget connections;
    struct buf via; /* our Via header's value, unique to the process, to detect loops */
    struct metrics *metrics;
    atomic_bool warned_of_shadow;
    struct worker *workers[MAX_THREADS];
    atomic_size_t worker_count; /* raised only after the new worker is in `workers` */
    struct origins *origins;
    struct quirks *quirks;
    struct canary *canary;
    struct carry_cache *carry; /* this member and those below are NULL if their feature is off */
    struct store *store;
    struct exporter *exporter;
    struct shadow *shadow;
    struct capture *capture;
};

/* The state that the requests of one worker thread share. */
struct worker_context {
    struct shared *shared;
    /* A reload replaces the config between events, so a request must copy any value that it needs
     * later. */
    struct config *config;
    struct loop *loop;
    struct transport *transport;
    struct store_client *store; /* NULL without carry-store */
    struct metrics_shard *metrics;
    bool is_cutting_off; /* the worker is ending the requests that outlasted the shutdown */
    struct timer trim;   /* returns freed memory to the system */
};

/* Sets every member but `listener` and the workers. Call shared_close() afterwards, even if it
 * fails. */
bool shared_open(struct shared *shared, struct config *config, struct buf *why);
void shared_close(struct shared *shared);

/* Applies a reloaded configuration, once the workers have it. */
void shared_reconfigure(struct shared *shared, const struct config *config);

/* The gauges for /metrics, read from the budgets, the caches and other shared state. May be called
 * from any thread. */
struct gauges shared_gauges(struct shared *shared);

struct pool_options pool_options_of(struct shared *shared, const struct config *config);
