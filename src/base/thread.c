#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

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

static void *work(void *context) {
    struct offload *offload = context;
    heap_register_thread();
    offload->work(offload->context);
    eventfd_write(offload->finished, 1);
    return NULL;
}

static void close_eventfd(struct offload *offload, struct loop *loop) {
    loop_unwatch(loop, offload->finished);
    close(offload->finished);
}

static void finish(void *context) {
    struct offload *offload = context;
    pthread_join(offload->thread, NULL);
    close_eventfd(offload, offload->loop);
    task_cancel(&offload->at_loop_free);
    offload->loop = NULL;
    offload->done(offload->done_context);
}

static void on_finished(void *context, int fd, uint32_t events) {
    (void)fd, (void)events;
    finish(context);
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
    if (work_size >= OFFLOAD_THRESHOLD && (offload->finished = eventfd(0, EFD_CLOEXEC)) >= 0) {
        if (loop_watch(loop, offload->finished, EPOLLIN, on_finished, offload) &&
            thread_start(&offload->thread, work, offload)) {
            offload->loop = loop;
            offload->done_context = offload->context;
            return;
        }
        close_eventfd(offload, loop);
    }
    offload->work(offload->context);
    offload->done(offload->context);
}
