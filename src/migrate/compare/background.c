#include "migrate/compare/background.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LOWEST_PRIORITY = 19 };

static void *work(void *loop) {
    /* On Linux, a priority belongs to one thread and not to the process. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_PRIORITY);
    loop_run(loop);
    return NULL;
}

static void stop(void *loop) {
    loop_stop(loop);
}

bool background_start(struct background *background, size_t max_queued, struct budget *process,
                      struct buf *why) {
    background->queue = (struct budget){.limit = max_queued, .grain = 1};
    background->process = process;
    background->loop = loop_new();
    if (background->loop && thread_start(&background->thread, work, background->loop))
        return true;
    explain(why, "cannot start a background thread: %s", strerror(errno));
    if (background->loop)
        loop_free(background->loop);
    return false;
}

bool background_claim(struct background *background, struct background_claim *claim, size_t size) {
    struct budget *process = background->process;
    if (!budget_room(&background->queue) ||
        (process && budget_room(process) < process->limit / 2 + size))
        return false;
    claim->queue.budget = &background->queue;
    claim->process.budget = process;
    claim_set(&claim->queue, claim->queue.size + size);
    claim_set(&claim->process, claim->queue.size);
    return true;
}

void background_release(struct background_claim *claim) {
    claim_set(&claim->queue, 0);
    claim_set(&claim->process, 0);
}

void background_stop(struct background *background) {
    loop_post(background->loop, stop, background->loop);
    pthread_join(background->thread, NULL);
}
