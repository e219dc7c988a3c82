/* An event loop on a lowest-priority thread, and a limit on the memory of its queued work. */
#pragma once

#include "base/budget.h"
#include "base/buf.h"
#include "base/thread.h"

struct background {
    struct loop *loop; /* work is queued with loop_post() */
    pthread_t thread;
    struct budget queue;
    struct budget *process; /* the memory budget shared with client requests; may be NULL */
};

/* The memory of one piece of queued work, which counts against both budgets. `{0}` is none. */
struct background_claim {
    struct claim queue;
    struct claim process;
};

bool background_start(struct background *background, size_t max_queued, struct budget *process,
                      struct buf *why);

/* Adds `size` bytes to the claim; any thread may call this. Returns false if the queue is full or
 * the process's budget would be over half used. The other half is reserved for clients. */
bool background_claim(struct background *background, struct background_claim *claim, size_t size);
void background_release(struct background_claim *claim);

/* Runs the work already posted, and ends the thread. The caller must then free the loop. */
void background_stop(struct background *background);
