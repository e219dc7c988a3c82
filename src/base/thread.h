/* Starting a thread, and moving long work off an event loop. */
#pragma once

#include <pthread.h>

#include "base/loop.h"

/* Starts a thread with every signal blocked. Returns false, with errno set, if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Work whose time grows with its input. A small input is dealt with at once; a large one on a
 * thread of its own, so that it does not hold up everything else on the loop.
 * Set the first three members. Until `done` runs, `work` alone may touch what it works on. */
struct offload {
    loop_callback *work;
    loop_callback *done; /* on the loop's thread */
    void *context;
    struct loop *loop; /* NULL unless a thread is at work */
    pthread_t thread;
    int finished; /* an eventfd */
};

void offload_run(struct offload *offload, struct loop *loop, size_t input_size);

/* Waits for work that has begun; `done` is not called. */
void offload_cancel(struct offload *offload);
