/* What the worker threads have in common. */
#pragma once

#include "base/budget.h"
#include "bridge/quirks.h"
#include "config/config.h"
#include "migrate/compare/capture.h"
#include "migrate/compare/shadow.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "translate/carry/cache.h"

struct shared {
    int listener;
    atomic_bool stopping;
    struct budget requests;
    struct budget memory;
    struct budget connections;
    struct buf tls_cert;
    struct buf tls_key;
    struct buf via; /* this process's mark on the requests that it sends, to notice its own */
    struct metrics *metrics;
    struct metrics_shard *background_metrics;
    atomic_bool said_shadow_stopped;
    atomic_bool said_capture_lags;
    struct quirks *quirks;
    struct carry_cache *carry; /* these three are NULL if they are off */
    struct shadow *shadow;
    struct capture *capture;
};

/* Fills all but the listener. Whether or not it fails, shared_close() undoes it. */
bool shared_open(struct shared *shared, const struct config *config, struct buf *why);
void shared_close(struct shared *shared);

struct pool_options pool_options_of(struct shared *shared, const struct config *config);
