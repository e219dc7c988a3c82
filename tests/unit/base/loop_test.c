#include "unit/test.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "unit/random.h"

enum { MESSAGES = 1000 };

static struct loop *loop;
static int64_t last_due;
static size_t runs;

static void stop(void *context) {
    (void)context;
    loop_stop(loop);
}

static void count(void *context) {
    (void)context;
    runs++;
}

/* Runs the loop for at least `duration`, and frees it. */
static void run_for(int64_t duration) {
    struct timer end = {.run = stop};
    int64_t due = clock_now() + duration;
    timer_set(loop, &end, due);
    loop_run(loop);
    assert_true(loop_now(loop) >= due);
    loop_free(loop);
}

static void begin(void) {
    loop = loop_new();
    runs = 0;
}

static void note_due(void *context) {
    struct timer *timer = context;
    assert_true(timer->due >= last_due && !timer_is_set(timer));
    last_due = timer->due;
    runs++;
}

TEST(timers_run_in_order_however_they_were_moved_and_cancelled) {
    static struct timer timers[200];
    bool is_set[COUNT_OF(timers)] = {0};
    size_t expected = 0;
    uint64_t seed = 1;
    begin();
    for (int step = 0; step < 5000; step++) {
        size_t at = random_below(&seed, COUNT_OF(timers));
        timers[at].run = note_due;
        timers[at].context = &timers[at];
        expected -= is_set[at];
        expected += is_set[at] = random_below(&seed, 3);
        if (is_set[at])
            timer_set(loop, &timers[at], (int64_t)random_below(&seed, 1000));
        else
            timer_cancel(loop, &timers[at]);
    }
    run_for(2 * MILLISECOND);
    assert_int_equal(runs, expected);
}

TEST(a_deferred_task_runs_once_unless_cancelled) {
    struct task kept = {.run = count};
    struct task cancelled = kept;
    begin();
    loop_defer(loop, &kept);
    loop_defer(loop, &cancelled);
    loop_defer(loop, &kept);
    loop_yield(loop, &kept);
    task_cancel(&cancelled);
    run_for(0);
    assert_int_equal(runs, 1);
}

static void yield_again(void *task) {
    runs++;
    loop_yield(loop, task);
}

TEST(endless_work_starves_no_timer) {
    struct task busy = {.run = yield_again, .context = &busy};
    begin();
    loop_yield(loop, &busy);
    run_for(MILLISECOND);
    assert_true(runs > 0);
}

static void never(void *context, int fd, uint32_t events) {
    (void)context, (void)events;
    fail_msg("descriptor %d got an event of its predecessor", fd);
}

/* Gives both numbers to descriptors that are not ready. */
static void replace_both(void *context, int fd, uint32_t events) {
    (void)fd;
    assert_int_equal(events, EPOLLIN);
    runs++;
    for (int *each = context; each < (int *)context + 2; each++) {
        loop_unwatch(loop, *each);
        close(*each);
        assert_int_equal(eventfd(0, 0), *each);
        assert_true(loop_watch(loop, *each, EPOLLIN, never, NULL));
    }
}

TEST(a_reused_descriptor_gets_no_stale_event) {
    begin();
    int fds[] = {eventfd(1, 0), eventfd(1, 0)};
    assert_true(loop_watch(loop, fds[0], EPOLLOUT, never, NULL));
    assert_true(loop_watch(loop, fds[0], EPOLLIN, replace_both, fds));
    assert_true(loop_watch(loop, fds[1], EPOLLIN, replace_both, fds));
    assert_false(loop_watch(loop, 999, EPOLLIN, never, NULL));
    loop_unwatch(loop, 5000);
    run_for(MILLISECOND);
    assert_int_equal(runs, 1);
    close(fds[0]);
    close(fds[1]);
}

static void *post_messages(void *context) {
    for (int at = 0; at < MESSAGES; at++)
        loop_post(loop, count, context);
    loop_post(loop, stop, context);
    return NULL;
}

TEST(posts_from_another_thread_arrive_in_order) {
    pthread_t thread;
    begin();
    pthread_create(&thread, NULL, post_messages, NULL);
    loop_run(loop);
    pthread_join(thread, NULL);
    assert_int_equal(runs, MESSAGES);
    run_for(0);
}

static void note_thread(void *thread) {
    *(pthread_t *)thread = pthread_self();
}

TEST(only_large_work_leaves_the_loops_thread) {
    pthread_t worker = {0};
    struct offload offload = {.work = note_thread, .done = count, .context = &worker};
    begin();
    offload_run(&offload, loop, 1);
    assert_true(runs == 1 && pthread_equal(worker, pthread_self()));
    offload.done = stop;
    offload_run(&offload, loop, SIZE_MAX);
    loop_run(loop);
    assert_false(offload_is_running(&offload) || pthread_equal(worker, pthread_self()));
    run_for(0);
}

static void wait_for_go(void *go) {
    sem_wait(go);
}

TEST(abandoned_work_is_not_waited_for_and_is_released_when_it_ends) {
    sem_t go;
    sem_init(&go, 0, 0);
    struct offload offload = {.work = wait_for_go, .done = count, .context = &go};
    begin();
    offload_run(&offload, loop, SIZE_MAX);
    offload_abandon(&offload, stop, NULL);
    sem_post(&go);
    loop_run(loop);
    assert_true(runs == 0 && !offload_is_running(&offload));

    offload_abandon(&offload, count, NULL);
    assert_int_equal(runs, 1);

    offload_run(&offload, loop, SIZE_MAX);
    offload_abandon(&offload, count, NULL);
    sem_post(&go);
    loop_free(loop);
    assert_int_equal(runs, 2);
    sem_destroy(&go);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_run_in_order_however_they_were_moved_and_cancelled),
        cmocka_unit_test(a_deferred_task_runs_once_unless_cancelled),
        cmocka_unit_test(endless_work_starves_no_timer),
        cmocka_unit_test(a_reused_descriptor_gets_no_stale_event),
        cmocka_unit_test(posts_from_another_thread_arrive_in_order),
        cmocka_unit_test(only_large_work_leaves_the_loops_thread),
        cmocka_unit_test(abandoned_work_is_not_waited_for_and_is_released_when_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
