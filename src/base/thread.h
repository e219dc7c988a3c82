/* Starting a thread, and moving long work off an event loop. */
#pragma once

#include <pthread.h>

#include "base/loop.h"

/* Starts a thread with every signal blocked. Returns false, with errno set, if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Work whose time grows with its input. `work` runs at once for a small input, and on a thread of
 * its own for a large input, so that the loop is not blocked. Set the first three members. Until
 * `done` runs, nothing else may touch the data that `work` uses. */
struct offload {
    loop_callback *work;
    loop_callback *done; /* called afterwards, on the loop's thread */
    void *context;
    struct loop *loop; /* NULL unless a thread is at work */
    pthread_t thread;
    void *done_context;
    struct task at_loop_free;
};

/* Work on less than this many bytes of plain text takes at most about ten milliseconds. */
enum { OFFLOAD_THRESHOLD = 16 * 1024 * 1024 };

/* `work_size` is the cost of the work, measured in bytes of plain text. json_work() converts a JSON
 * input of many small values to this measure. */
void offload_run(struct offload *offload, struct loop *loop, size_t work_size);

static inline bool offload_is_running(const struct offload *offload) {
    return offload->loop != NULL;
}

/* Abandons the work without waiting for it. `release` is called instead of `done`, once no thread
 * uses the data: at once if no thread is running, else from the loop or loop_free(). */
void offload_abandon(struct offload *offload, loop_callback *release, void *context);
