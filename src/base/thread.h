/* Starting a thread, and moving long work off an event loop. */
#pragma once

#include <pthread.h>

#include "base/loop.h"

/* Starts a thread with every signal blocked. Returns false, with errno set, if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Work whose time grows with its input. It runs at once for a small input, and on a thread of its
 * own for a large one, so that it does not block the loop. Set the first three members. Until
 * `done` runs, nothing else may touch the data that `work` uses. */
struct offload {
    loop_callback *work;
    loop_callback *done; /* on the loop's thread */
    void *context;
    struct loop *loop; /* NULL unless a thread is at work */
    pthread_t thread;
    int finished; /* an eventfd */
};

void offload_run(struct offload *offload, struct loop *loop, size_t input_size);

/* Waits for the thread, if there is one, and does not call `done`. */
void offload_cancel(struct offload *offload);
