#include "base/thread.h"

#include <errno.h>
#include <signal.h>

#include "base/heap.h"

bool thread_start(pthread_t *thread, void *(*run)(void *), void *context) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the new thread inherits the mask */
    errno = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errno == 0;
}

static void finish(void *context) {
    struct offload *offload = context;
    pthread_join(offload->thread, NULL);
    task_cancel(&offload->at_loop_free);
    offload->loop = NULL;
    offload->done(offload->done_context);
}

static void *work(void *context) {
    struct offload *offload = context;
    heap_register_thread();
    offload->work(offload->context);
    loop_post(offload->loop, finish, offload);
    return NULL;
}

void offload_abandon(struct offload *offload, loop_callback *release, void *context) {
    if (!offload_is_running(offload)) {
        release(context);
        return;
    }
    offload->done = release;
    offload->done_context = context;
    offload->at_loop_free = (struct task){.run = finish, .context = offload};
    loop_at_free(offload->loop, &offload->at_loop_free);
}

void offload_run(struct offload *offload, struct loop *loop, size_t work_size) {
    offload->loop = loop;
    offload->done_context = offload->context;
    if (work_size >= OFFLOAD_THRESHOLD && thread_start(&offload->thread, work, offload))
        return;
    offload->loop = NULL;
    offload->work(offload->context);
    offload->done(offload->context);
}
