/* An event loop for one thread: descriptors, timers and deferred tasks. Only loop_post() may be
 * called from another thread. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct loop;

typedef void loop_callback(void *context);
typedef void loop_watcher(void *context, int fd, uint32_t events);
typedef void signal_handler(void *context, int signal);

/* To make a task or a timer, set `run` and `context` and leave the other members zero. Cancel a
 * task or timer before freeing it. */
struct task {
    loop_callback *run;
    void *context;
    struct link link;
};

struct timer {
    loop_callback *run;
    void *context;
    int64_t due;
    /* The position in the loop's timer heap, from 1; 0 while the timer is not set. */
    size_t heap_index;
};

/* Returns NULL, with errno set, if descriptors have run out. */
struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* Runs until loop_stop(). It may be run again afterwards. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* The value of clock_now() when the loop last woke. */
int64_t loop_now(const struct loop *loop);

/* Starts or changes a watch for epoll events. Makes no system call if the events are unchanged. */
bool loop_watch(struct loop *loop, int fd, uint32_t events, loop_watcher *watcher, void *context);
void loop_unwatch(struct loop *loop, int fd);

/* Blocks `signals` (a list that ends in 0), and has the loop call `handler` whenever one of them
 * arrives. The signals stay blocked after loop_free(). Returns false, with errno set, on
 * failure. */
bool loop_watch_signals(struct loop *loop, const int *signals, signal_handler *handler,
                        void *context);

/* The events that the descriptor is watched for; 0 if none. */
uint32_t loop_watched_events(const struct loop *loop, int fd);
bool loop_is_watched_by(const struct loop *loop, int fd, loop_watcher *watcher);

/* Runs the task before the loop next sleeps. Deferring it several times still runs it only once. */
void loop_defer(struct loop *loop, struct task *task);
void task_cancel(struct task *task);

/* Like loop_defer(), but ready descriptors are handled first. For long work done in steps. */
void loop_yield(struct loop *loop, struct task *task);

/* Runs the task at the start of loop_free(), unless it is cancelled first. */
void loop_at_free(struct loop *loop, struct task *task);

/* Sets or moves a timer, which then runs once. */
void timer_set(struct loop *loop, struct timer *timer, int64_t due);
void timer_cancel(struct loop *loop, struct timer *timer);

static inline bool timer_is_set(const struct timer *timer) {
    return timer->heap_index != 0;
}

/* From any thread: makes the loop's thread call `run`, unless the loop is freed first. */
void loop_post(struct loop *loop, loop_callback *run, void *context);
