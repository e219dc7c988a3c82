/* Private to upstream/: pings, and the measurement of how long a server keeps an idle connection.
 * A ping is `OPTIONS /` with no credential. Any reply will do, and losing one does no harm. */
#pragma once

#include "base/clock.h"
#include "upstream/multi.h"
#include "upstream/pool.h"

/* How long a connection may be idle and still be reused: FIRST_SAFE_AGE until measured, and
 * ASSUMED_SAFE_AGE if pings are off or do not work. Many servers close a connection after 5 s. */
#define FIRST_SAFE_AGE (100 * MILLISECOND)
#define ASSUMED_SAFE_AGE (4 * SECOND)

enum ping_result { PING_FAILED, PING_CONNECTED, PING_REUSED };

typedef void ping_callback(void *context, enum ping_result result);

struct ping {
    struct job job;
    const struct pool_options *options;
    struct origin *origin;
    unsigned closes; /* pings in a row after which the server closed the connection */
    ping_callback *done;
    void *context;
};

void ping_init(struct ping *ping, const struct pool_options *options, struct origin *origin,
               ping_callback *done, void *context);
void ping_send(struct ping *ping, struct multi *multi);

/* Also frees the ping's handle. The ping may be sent again afterwards. */
void ping_cancel(struct ping *ping);

/* Measures the server's idle timeout: leaves a dedicated connection idle for ever longer times, and
 * pings it after each wait. Each wait that the connection survives raises the origin's safe idle
 * age. */
struct idle_meter {
    struct loop *loop;
    struct multi *multi; /* NULL unless a measurement is running */
    struct ping ping;
    struct timer timer;
    int64_t age; /* the wait that is being tried; 0 while connecting */
};

void idle_meter_init(struct idle_meter *meter, struct loop *loop,
                     const struct pool_options *options, struct origin *origin);

/* Does nothing unless a measurement is due, and no other thread has begun it. */
void idle_meter_start(struct idle_meter *meter);
void idle_meter_stop(struct idle_meter *meter);
