/* The monitoring paths: /healthz, /readyz and /metrics. They are served on the proxy's main
 * address, and on the metrics-listen address, which serves nothing else. */
#pragma once

#include "bridge/sink.h"
#include "server/shared.h"
#include "server/target.h"

/* Answers a request for /healthz, /readyz or /metrics. May be called from any thread. */
void monitoring_answer(struct shared *shared, enum service service, struct sink sink);

struct monitoring_listener;

/* Serves the metrics-listen address from `loop`, and stores the bound port in `address`. On
 * failure, returns NULL with the cause in `why`. */
struct monitoring_listener *monitoring_listen(struct shared *shared, struct loop *loop,
                                              struct address *address, struct buf *why);

/* `listener` may be NULL. */
void monitoring_close(struct monitoring_listener *listener);
