/* Starting a thread, and moving long work off an event loop. */
#pragma once

#include <pthread.h>

#include "base/loop.h"

/* Starts a thread with every signal blocked. Returns false, with errno set, if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* A job that may be too slow for the event loop. `work` runs at once for a small input, and on its
 * own thread for a large one. Set the first three members. Until `done` runs, nothing else may
 * touch the data that `work` uses. */
struct offload {
    loop_callback *work;
    loop_callback *done; /* called afterwards, on the loop's thread */
    void *context;
    struct loop *loop; /* NULL unless a thread is at work */
    pthread_t thread;
    void *done_context;
    struct task at_loop_free;
};

/* Work on this many bytes of plain text (about 10 ms), or more, gets its own thread. */
enum { OFFLOAD_THRESHOLD = 16 * 1024 * 1024 };

/* `work_size` estimates the cost of the work, in bytes of plain text. For JSON, where each value
 * adds to the cost, get the estimate from json_work(). */
void offload_run(struct offload *offload, struct loop *loop, size_t work_size);

static inline bool offload_is_running(const struct offload *offload) {
    return offload->loop != NULL;
}

/* Abandons the work without waiting for it. `release` is called instead of `done`, once no thread
 * uses the data: at once if no thread is running, else from the loop or loop_free(). */
void offload_abandon(struct offload *offload, loop_callback *release, void *context);
