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
    REQUEST_LANES = 8,
    HURRY_SIZE = 64 * 1024,  /* a lane this full is written without waiting for more */
    FULL_SIZE = 1024 * 1024, /* and one this full drops lines */
    BATCH_MILLISECONDS = 50,
};

/* Lines that wait for the writer. Threads keep to a lane each, so they seldom meet at a lock. */
struct lane {
    _Alignas(64) pthread_mutex_t lock;
    struct buf lines;
};

static struct {
    struct lane lanes[REQUEST_LANES + 1]; /* the last has the notices */
    int fd;
    enum log_format format;
    pthread_t writer;
    sem_t has_lines;
    sem_t must_hurry;
    atomic_bool is_running;
    atomic_uint threads_seen;
    atomic_uint_fast64_t dropped;
} logger;

static int64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static struct timespec deadline_in(int64_t duration) {
    int64_t at = wall_clock() + duration;
    return (struct timespec){at / SECOND, at % SECOND * 1000};
}

/* Standard error may be shared with a process that has made it non-blocking. */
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

static void flush_lanes(void) {
    for (struct lane *lane = logger.lanes; lane <= &logger.lanes[REQUEST_LANES]; lane++) {
        pthread_mutex_lock(&lane->lock);
        struct buf batch = buf_take(&lane->lines);
        pthread_mutex_unlock(&lane->lock);
        write_lines(buf_slice(&batch));
        buf_free(&batch);
    }
}

/* Signals that came before a flush are all answered by it. */
static void forget_signals(sem_t *semaphore) {
    while (sem_trywait(semaphore) == 0)
        continue;
}

static void *run_writer(void *unused) {
    for (bool is_last = false; !is_last;) {
        sem_wait(&logger.has_lines);
        struct timespec deadline = deadline_in(BATCH_MILLISECONDS * MILLISECOND);
        sem_timedwait(&logger.must_hurry, &deadline);
        forget_signals(&logger.has_lines);
        forget_signals(&logger.must_hurry);
        is_last = !logger.is_running;
        flush_lanes();
    }
    return unused;
}

void log_start(int fd, enum log_format format) {
    logger.fd = fd;
    logger.format = format != LOG_AUTO ? format : isatty(fd) ? LOG_TEXT : LOG_JSON;
    for (size_t at = 0; at < COUNT_OF(logger.lanes); at++)
        pthread_mutex_init(&logger.lanes[at].lock, NULL);
    sem_init(&logger.has_lines, 0, 0);
    sem_init(&logger.must_hurry, 0, 0);
    logger.is_running = true;
    if (!thread_start(&logger.writer, run_writer, NULL))
        abort();
}

void log_stop(void) {
    if (!atomic_exchange(&logger.is_running, false))
        return;
    sem_post(&logger.must_hurry);
    sem_post(&logger.has_lines);
    struct timespec deadline = deadline_in(SECOND);
    if (pthread_timedjoin_np(logger.writer, NULL, &deadline) != 0)
        pthread_detach(logger.writer); /* it is stuck in a write, and ends with the process */
}

/* Locks the lane, unless the line must be dropped. */
static bool enter(struct lane *lane) {
    if (logger.is_running) {
        pthread_mutex_lock(&lane->lock);
        if (lane->lines.size < FULL_SIZE)
            return true;
        pthread_mutex_unlock(&lane->lock);
    }
    logger.dropped++;
    return false;
}

/* The writer is woken by a batch's first line and by the one that fills it, not by each. */
static void leave(struct lane *lane, size_t size_before, bool is_urgent) {
    bool has_filled = size_before < HURRY_SIZE && lane->lines.size >= HURRY_SIZE;
    pthread_mutex_unlock(&lane->lock);
    if (has_filled || is_urgent)
        sem_post(&logger.must_hurry);
    if (size_before == 0)
        sem_post(&logger.has_lines);
}

void log_request(const struct request_record *record) {
    static _Thread_local struct lane *lane;
    if (!lane)
        lane = &logger.lanes[logger.threads_seen++ % REQUEST_LANES];
    if (!enter(lane))
        return;
    size_t size_before = lane->lines.size;
    line_of_request(&lane->lines, logger.format, wall_clock(), record);
    leave(lane, size_before, false);
}

void log_message(enum log_level level, const char *format, ...) {
    struct lane *lane = &logger.lanes[REQUEST_LANES];
    if (!enter(lane))
        return;
    struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    size_t size_before = lane->lines.size;
    line_of_message(&lane->lines, logger.format, wall_clock(), level, buf_slice(&message));
    leave(lane, size_before, true);
    buf_free(&message);
}

uint64_t log_dropped_lines(void) {
    return logger.dropped;
}
