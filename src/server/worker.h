/* A thread with its own event loop, client connections and upstream connections. */
#pragma once

#include "server/shared.h"

struct worker;

/* Returns NULL, with the cause in `why`, if it cannot serve. */
struct worker *worker_start(struct shared *shared, struct config *config, struct buf *why);

/* The functions below are for the main thread. */

/* Fails, and keeps the old configuration, if the new certificate cannot be used. */
bool worker_reconfigure(struct worker *worker, struct config *config, struct buf *why);

/* Returns once the worker has accepted all queued connections. The worker never touches the
 * listener again. */
void worker_stop_listening(struct worker *worker);

/* `done` is called, on the worker's thread, when its last connection has closed. */
void worker_drain(struct worker *worker, loop_callback *done, void *context);

/* Aborts the requests that are still running, and frees the worker. */
void worker_stop(struct worker *worker);
