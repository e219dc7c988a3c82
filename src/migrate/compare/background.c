#include "migrate/compare/background.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LOWEST_PRIORITY = 19 };

static void *work(void *loop) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_PRIORITY); /* on Linux, of this thread */
    loop_run(loop);
    return NULL;
}

static void stop(void *loop) {
    loop_stop(loop);
}

bool background_start(struct background *background, struct buf *error) {
    background->loop = loop_new();
    if (background->loop && thread_start(&background->thread, work, background->loop))
        return true;
    explain(error, "cannot start a background thread: %s", strerror(errno));
    if (background->loop)
        loop_free(background->loop);
    return false;
}

void background_stop(struct background *background) {
    loop_post(background->loop, stop, background->loop);
    pthread_join(background->thread, NULL);
}
