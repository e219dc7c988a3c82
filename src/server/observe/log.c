#include "server/observe/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "server/observe/line.h"

enum {
    REQUEST_QUEUES = 8,
    FLUSH_SIZE = 64 * 1024,  /* a queue with this many bytes is written at once */
    FULL_SIZE = 1024 * 1024, /* a queue with this many bytes drops new lines */
    BATCH_MILLISECONDS = 50,
};

/* Lines that wait for the writer thread. Threads are spread over queues to avoid lock
 * contention. */
struct queue {
    _Alignas(64) pthread_mutex_t lock;
    struct buf lines;
};

static struct {
    struct queue queues[REQUEST_QUEUES + 1]; /* the last is for log_message() */
    int fd;
    enum log_format format;
    pthread_t writer;
    sem_t has_lines;
    sem_t must_flush;
    atomic_bool is_running;
    atomic_uint threads_seen;
    atomic_uint_fast64_t dropped;
} logger;

static struct timespec deadline_in(int64_t duration) {
    int64_t at = clock_wall() + duration;
    return (struct timespec){at / SECOND, at % SECOND * 1000};
}

/* Handles EAGAIN, since another process that shares standard error may make it non-blocking. */
static void write_lines(struct slice lines) {
    while (lines.size) {
        ssize_t written = write(logger.fd, lines.data, lines.size);
        if (written >= 0)
            lines = slice_skip(lines, (size_t)written);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = logger.fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    for (; lines.size; slice_take_until(&lines, '\n'))
        logger.dropped++;
}

static void flush_queues(void) {
    for (struct queue *queue = logger.queues; queue <= &logger.queues[REQUEST_QUEUES]; queue++) {
        pthread_mutex_lock(&queue->lock);
        struct buf batch = buf_take(&queue->lines);
        pthread_mutex_unlock(&queue->lock);
        write_lines(buf_slice(&batch));
        buf_free(&batch);
    }
}

/* Drains the semaphore, since one flush serves all earlier sem_post() calls. */
static void reset_semaphore(sem_t *semaphore) {
    while (sem_trywait(semaphore) == 0)
        continue;
}

static void *run_writer(void *unused) {
    for (bool is_last = false; !is_last;) {
        sem_wait(&logger.has_lines);
        struct timespec deadline = deadline_in(BATCH_MILLISECONDS * MILLISECOND);
        sem_timedwait(&logger.must_flush, &deadline);
        reset_semaphore(&logger.has_lines);
        reset_semaphore(&logger.must_flush);
        is_last = !logger.is_running;
        flush_queues();
    }
    return unused;
}

void log_start(int fd, enum log_format format) {
    logger.fd = fd;
    logger.format = format != LOG_AUTO ? format : isatty(fd) ? LOG_TEXT : LOG_JSON;
    for (size_t at = 0; at < COUNT_OF(logger.queues); at++)
        pthread_mutex_init(&logger.queues[at].lock, NULL);
    sem_init(&logger.has_lines, 0, 0);
    sem_init(&logger.must_flush, 0, 0);
    logger.is_running = true;
    if (!thread_start(&logger.writer, run_writer, NULL))
        abort();
}

void log_stop(void) {
    if (!atomic_exchange(&logger.is_running, false))
        return;
    sem_post(&logger.must_flush);
    sem_post(&logger.has_lines);
    struct timespec deadline = deadline_in(SECOND);
    if (pthread_timedjoin_np(logger.writer, NULL, &deadline) != 0)
        /* The writer is stuck in write(), and ends with the process. */
        pthread_detach(logger.writer);
}

/* Locks the queue and returns true, or counts a dropped line and returns false. */
static bool lock_queue(struct queue *queue) {
    if (logger.is_running) {
        pthread_mutex_lock(&queue->lock);
        if (queue->lines.size < FULL_SIZE)
            return true;
        pthread_mutex_unlock(&queue->lock);
    }
    logger.dropped++;
    return false;
}

/* Unlocks the queue. Wakes the writer only for a queue's first line, or if the queue must be
 * written at once. */
static void unlock_queue(struct queue *queue, size_t size_before, bool is_urgent) {
    bool has_filled = size_before < FLUSH_SIZE && queue->lines.size >= FLUSH_SIZE;
    pthread_mutex_unlock(&queue->lock);
    if (has_filled || is_urgent)
        sem_post(&logger.must_flush);
    if (size_before == 0)
        sem_post(&logger.has_lines);
}

void log_request(const struct request_record *record) {
    static _Thread_local struct queue *queue;
    if (!queue)
        queue = &logger.queues[logger.threads_seen++ % REQUEST_QUEUES];
    if (!lock_queue(queue))
        return;
    size_t size_before = queue->lines.size;
    line_of_request(&queue->lines, logger.format, clock_wall(), record);
    unlock_queue(queue, size_before, false);
}

void log_message(enum log_level level, const char *format, ...) {
    struct queue *queue = &logger.queues[REQUEST_QUEUES];
    if (!lock_queue(queue))
        return;
    struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    size_t size_before = queue->lines.size;
    line_of_message(&queue->lines, logger.format, clock_wall(), level, buf_slice(&message));
    unlock_queue(queue, size_before, true);
    buf_free(&message);
}

uint64_t log_dropped_lines(void) {
    return logger.dropped;
}
