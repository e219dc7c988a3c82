#include "compare/background.h"

#include <errno.h>
#include <signal.h>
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
    int cause = errno;
    if (background->loop) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        cause = pthread_create(&background->thread, NULL, work, background->loop);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (!cause)
            return true;
        loop_free(background->loop);
    }
    buf_printf(error, "cannot start a background thread: %s", strerror(cause));
    return false;
}

void background_stop(struct background *background) {
    loop_post(background->loop, stop, background->loop);
    pthread_join(background->thread, NULL);
}
