/* Work whose time grows with its input. A small input is dealt with on the spot; a large one on a
 * thread of its own, so that it does not hold up everything else on the loop. */
#pragma once

#include <pthread.h>

#include "loop/loop.h"

/* Set the first three. Until `done` runs, `work` alone may touch what it works on. */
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
