/* What monitoring asks for: /healthz, /readyz and /metrics. The proxy's own listener serves them,
 * and so does that of metrics-listen, which serves nothing else. */
#pragma once

#include "bridge/sink.h"
#include "server/shared.h"
#include "server/target.h"

/* Answers one of those three. From any thread. */
void monitoring_answer(struct shared *shared, enum service service, struct sink sink);

struct monitoring_listener;

/* Serves from `loop`, and fills in the port. Returns NULL, with the cause in `why`, on failure. */
struct monitoring_listener *monitoring_listen(struct shared *shared, struct loop *loop,
                                              struct address *address, struct buf *why);

/* `listener` may be NULL. */
void monitoring_close(struct monitoring_listener *listener);
