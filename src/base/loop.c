#include "base/loop.h"

#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/vec.h"

enum { BATCH = 256, MAX_SLEEP_MS = 60 * 1000 };

struct watch {
    loop_watcher *watcher;
    void *context;
    uint32_t events;
    uint32_t generation; /* to ignore stale events after a descriptor's number is reused */
};

struct message {
    loop_callback *run;
    void *context;
};

typedef VEC(struct message) message_queue;

struct loop {
    int epoll;
    int wakeup_fd;
    int signal_fd; /* -1 unless signals are watched */
    signal_handler *on_signal;
    void *signal_context;
    bool stopped;
    int64_t now;
    VEC(struct watch) watches; /* by descriptor */
    VEC(struct timer *) heap;  /* a binary min-heap that starts at index 1 */
    struct link deferred;
    struct link yielded;
    struct link at_free;
    pthread_mutex_t messages_lock;
    message_queue messages;
};

int64_t loop_now(const struct loop *loop) {
    return loop->now;
}

bool loop_watch(struct loop *loop, int fd, uint32_t events, loop_watcher *watcher, void *context) {
    while (loop->watches.count <= (size_t)fd)
        VEC_PUSH(&loop->watches, (struct watch){0});
    struct watch *watch = &loop->watches.items[fd];
    if (!watch->watcher || watch->events != events) {
        struct epoll_event event = {events,
                                    {.u64 = (uint64_t)watch->generation << 32 | (unsigned)fd}};
        if (epoll_ctl(loop->epoll, watch->watcher ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event) != 0)
            return false;
    }
    *watch = (struct watch){watcher, context, events, watch->generation};
    return true;
}

void loop_unwatch(struct loop *loop, int fd) {
    if ((size_t)fd >= loop->watches.count || !loop->watches.items[fd].watcher)
        return;
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, fd, NULL);
    loop->watches.items[fd] = (struct watch){.generation = loop->watches.items[fd].generation + 1};
}

static void read_signal(void *context, int fd, uint32_t events) {
    (void)events;
    struct loop *loop = context;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) == sizeof info)
        loop->on_signal(loop->signal_context, (int)info.ssi_signo);
}

bool loop_watch_signals(struct loop *loop, const int *signals, signal_handler *handler,
                        void *context) {
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++)
        sigaddset(&set, *signals);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    loop->on_signal = handler;
    loop->signal_context = context;
    loop->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return loop->signal_fd >= 0 && loop_watch(loop, loop->signal_fd, EPOLLIN, read_signal, loop);
}

bool loop_is_watched_by(const struct loop *loop, int fd, loop_watcher *watcher) {
    return (size_t)fd < loop->watches.count && loop->watches.items[fd].watcher == watcher;
}

uint32_t loop_watched_events(const struct loop *loop, int fd) {
    return (size_t)fd < loop->watches.count ? loop->watches.items[fd].events : 0;
}

void loop_defer(struct loop *loop, struct task *task) {
    list_remove(&task->link);
    list_append(&loop->deferred, &task->link);
}

void loop_yield(struct loop *loop, struct task *task) {
    if (!task->link.next)
        list_append(&loop->yielded, &task->link);
}

void loop_at_free(struct loop *loop, struct task *task) {
    list_append(&loop->at_free, &task->link);
}

void task_cancel(struct task *task) {
    list_remove(&task->link);
}

/* Puts a timer into the heap's free slot at `index`, and sifts it up or down. */
static void sift(struct loop *loop, struct timer *timer, size_t index) {
    struct timer **heap = loop->heap.items;
    for (;;) {
        size_t child = index * 2;
        if (child + 1 < loop->heap.count && heap[child + 1]->due < heap[child]->due)
            child++;
        size_t other = 0;
        if (index > 1 && heap[index / 2]->due > timer->due)
            other = index / 2;
        else if (child < loop->heap.count && heap[child]->due < timer->due)
            other = child;
        else
            break;
        heap[index] = heap[other];
        heap[index]->heap_index = index;
        index = other;
    }
    heap[index] = timer;
    timer->heap_index = index;
}

void timer_set(struct loop *loop, struct timer *timer, int64_t due) {
    timer->due = due;
    if (!timer->heap_index) {
        timer->heap_index = loop->heap.count;
        VEC_PUSH(&loop->heap, timer);
    }
    sift(loop, timer, timer->heap_index);
}

void timer_cancel(struct loop *loop, struct timer *timer) {
    if (!timer->heap_index)
        return;
    struct timer *last = loop->heap.items[--loop->heap.count];
    if (last != timer)
        sift(loop, last, timer->heap_index);
    timer->heap_index = 0;
}

void loop_post(struct loop *loop, loop_callback *run, void *context) {
    pthread_mutex_lock(&loop->messages_lock);
    VEC_PUSH(&loop->messages, (struct message){run, context});
    eventfd_write(loop->wakeup_fd, 1);
    pthread_mutex_unlock(&loop->messages_lock);
}

static void run_messages(void *context, int fd, uint32_t events) {
    (void)events;
    struct loop *loop = context;
    pthread_mutex_lock(&loop->messages_lock);
    eventfd_read(fd, &(eventfd_t){0});
    message_queue arrived = loop->messages;
    loop->messages = (message_queue){0};
    pthread_mutex_unlock(&loop->messages_lock);
    VEC_EACH(message, &arrived)
        message->run(message->context);
    alloc_free(arrived.items);
}

static void run_tasks(struct link *tasks) {
    while (!list_is_empty(tasks)) {
        struct task *task = OWNER_OF(tasks->next, struct task, link);
        list_remove(&task->link);
        task->run(task->context);
    }
}

static void run_timers(struct loop *loop) {
    /* The number of timers run is bounded, so that a timer which keeps setting itself for "now"
     * cannot starve other events. */
    for (size_t left = loop->heap.count; left && loop->heap.count > 1; left--) {
        struct timer *timer = loop->heap.items[1];
        if (timer->due > loop->now)
            break;
        timer_cancel(loop, timer);
        timer->run(timer->context);
    }
}

static int sleep_ms(const struct loop *loop) {
    if (!list_is_empty(&loop->yielded))
        return 0;
    if (loop->heap.count == 1)
        return -1;
    int64_t wait = (loop->heap.items[1]->due - loop->now + MILLISECOND - 1) / MILLISECOND;
    return wait < 0 ? 0 : (int)MIN(wait, MAX_SLEEP_MS);
}

static void wait_and_dispatch(struct loop *loop) {
    struct epoll_event ready[BATCH];
    int count = epoll_wait(loop->epoll, ready, BATCH, sleep_ms(loop));
    loop->now = clock_now();
    LIST_EACH(link, &loop->yielded)
        loop_defer(loop, OWNER_OF(link, struct task, link));
    for (int at = 0; at < count; at++) {
        int fd = (int)(uint32_t)ready[at].data.u64;
        struct watch watch = loop->watches.items[fd];
        if (watch.watcher && watch.generation == ready[at].data.u64 >> 32)
            watch.watcher(watch.context, fd, ready[at].events);
    }
}

void loop_run(struct loop *loop) {
    loop->now = clock_now();
    for (run_tasks(&loop->deferred); !loop->stopped; run_tasks(&loop->deferred)) {
        wait_and_dispatch(loop);
        run_timers(loop);
    }
    loop->stopped = false;
}

void loop_stop(struct loop *loop) {
    loop->stopped = true;
}

struct loop *loop_new(void) {
    struct loop *loop = NEW(struct loop);
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    loop->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loop->signal_fd = -1;
    loop->now = clock_now();
    VEC_PUSH(&loop->heap, (struct timer *)NULL);
    list_init(&loop->deferred);
    list_init(&loop->yielded);
    list_init(&loop->at_free);
    pthread_mutex_init(&loop->messages_lock, NULL);
    if (loop->epoll >= 0 && loop->wakeup_fd >= 0 &&
        loop_watch(loop, loop->wakeup_fd, EPOLLIN, run_messages, loop))
        return loop;
    loop_free(loop);
    return NULL;
}

void loop_free(struct loop *loop) {
    run_tasks(&loop->at_free);
    if (loop->epoll >= 0)
        close(loop->epoll);
    if (loop->wakeup_fd >= 0)
        close(loop->wakeup_fd);
    if (loop->signal_fd >= 0)
        close(loop->signal_fd);
    pthread_mutex_destroy(&loop->messages_lock);
    alloc_free(loop->messages.items);
    alloc_free(loop->watches.items);
    alloc_free(loop->heap.items);
    alloc_free(loop);
}
