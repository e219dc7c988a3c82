/* A thread with its own event loop, client connections and upstream connections. */
#pragma once

#include <pthread.h>

#include "server/http/http.h"
#include "server/shared.h"

struct worker {
    struct shared *shared;
    struct config
        *config; /* a reload replaces it between events, so requests copy what they need */
    struct loop *loop;
    struct transport *transport;
    struct http_server *server;
    struct metrics_shard *metrics;
    pthread_t thread;
    struct claim connections;
    struct timer accept_again;
    struct timer tidy;
    bool was_active; /* since the last tidying */

    loop_callback *done;
    void *done_context;
};

/* Returns NULL, with the cause in `why`, if it cannot serve. */
struct worker *worker_start(struct shared *shared, struct config *config, struct buf *why);

/* The functions below are for the main thread. */

void worker_reconfigure(struct worker *worker, struct config *config);

/* Returns once the worker has accepted what was waiting, and will not touch the listener again. */
void worker_stop_listening(struct worker *worker);

/* `done` is called, on the worker's thread, when its last connection has closed. */
void worker_drain(struct worker *worker, loop_callback *done, void *context);

/* Cuts off what still runs, and frees the worker. */
void worker_stop(struct worker *worker);

/* For its own thread: a request has just taken, or let go of, about this much memory. */
void worker_note_traffic(struct worker *worker, size_t bytes);
