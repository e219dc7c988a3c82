#include "upstream/connections.h"

#include "base/clock.h"
#include "base/hash.h"
#include "upstream/ping.h"

enum { MAX_IDLE_CONNECTIONS = 1024, MAX_LEFT_ALONE = 15 }; /* both limits are per thread */

/* The shortest safe idle age at which pings are sent. Below it they would be too frequent. */
static const int64_t MIN_PING_INTERVAL = FIRST_SAFE_AGE / 2;

/* When a server closes an idle connection early, the origin's `safe_idle_age` is lowered. Without
 * pings no measurement can raise it again, so it is reset after this long. */
static const int64_t UNMEASURED_CLOSE_LIFETIME = 60 * SECOND;

struct connections {
    struct loop *loop;
    const struct pool_options *options;
    struct origin *origin;
    atomic_int *idle_total;
    VEC(struct multi *) multis;
    int64_t last_used_at;
    struct timer upkeep;
    struct ping ping;
    struct idle_meter meter;
};

static int64_t safe_idle_age(const struct connections *c) {
    return MIN(c->origin->safe_idle_age, c->options->keep_idle);
}

/* Returns the first multi handle that has a spare connection, or else the first with room for a
 * job. Skips up to MAX_LEFT_ALONE handles whose connections the server may be about to close.
 * Leaving those connections alone lets the ones that stay open be reused later. */
static struct multi *choose_multi(struct connections *c) {
    struct multi *with_room = NULL;
    size_t left_alone = 0;
    int64_t oldest_allowed = loop_now(c->loop) - safe_idle_age(c);
    VEC_EACH(each, &c->multis) {
        struct multi *multi = *each;
        multi_retire_idle(multi, oldest_allowed);
        bool may_be_closing = multi_may_be_closing(multi);
        if (!may_be_closing && multi->idle.count > multi->jobs_starting)
            return multi;
        if (may_be_closing && left_alone++ < MAX_LEFT_ALONE)
            continue;
        if (!with_room && multi->jobs < MAX_JOBS_PER_MULTI)
            with_room = multi;
    }
    if (!with_room && (with_room = multi_new(c->loop, c->origin, c->idle_total)))
        VEC_PUSH(&c->multis, with_room);
    return with_room;
}

bool connections_start(struct connections *c, struct job *job) {
    struct multi *multi = choose_multi(c);
    if (multi)
        multi_start(multi, job);
    return multi != NULL;
}

/* When the newest idle connection became idle; 0 if there is none. */
static int64_t newest_idle_since(const struct multi *multi) {
    return multi->idle.count ? VEC_LAST(&multi->idle)->since : 0;
}

/* Frees each multi handle that has no jobs, if its connections are too old or the thread has too
 * many idle ones. At least one handle is kept, since a new handle must load the CA certificates
 * again. */
static void free_unused_multis(struct connections *c) {
    int64_t oldest_allowed = loop_now(c->loop) - MAX(safe_idle_age(c), ASSUMED_SAFE_AGE);
    size_t kept = 0;
    VEC_EACH(multi, &c->multis) {
        bool is_only_one_left = kept == 0 && multi == VEC_LAST(&c->multis);
        if (is_only_one_left || (*multi)->jobs ||
            (newest_idle_since(*multi) > oldest_allowed && *c->idle_total <= MAX_IDLE_CONNECTIONS))
            c->multis.items[kept++] = *multi;
        else
            multi_free(*multi);
    }
    c->multis.count = kept;
}

/* The wait before a ping: 70% to 95% of the safe idle age. It is random, so that pings do not keep
 * colliding with evenly spaced requests. */
static int64_t ping_interval(const struct connections *c, int64_t idle_since) {
    uint64_t jitter = hash_quick((uint64_t)idle_since, S("")) % 250;
    return safe_idle_age(c) / 1000 * (700 + (int64_t)jitter);
}

static void keep_warm(struct connections *c) {
    int64_t now = loop_now(c->loop);
    struct multi *warmest = NULL;
    int64_t idle_since = 0;
    VEC_EACH(multi, &c->multis) {
        if (newest_idle_since(*multi) > idle_since) {
            warmest = *multi;
            idle_since = newest_idle_since(warmest);
        }
    }
    /* If no connection is idle, as after a cancelled stream, a ping opens a new connection shortly
     * after the last request. */
    int64_t due = idle_since ? idle_since + ping_interval(c, idle_since)
                             : c->last_used_at + MIN_PING_INTERVAL;
    if (now < due)
        timer_set(c->loop, &c->upkeep, MIN(due, c->last_used_at + c->options->keep_warm));
    else if (idle_since || (warmest = choose_multi(c)))
        ping_send(&c->ping, warmest);
}

static bool may_ping(const struct connections *c) {
    return c->options->keep_warm && c->options->keep_idle &&
           loop_now(c->loop) >= c->origin->no_pings_until;
}

static bool is_wanted_warm(const struct connections *c) {
    int64_t now = loop_now(c->loop);
    return now < c->last_used_at + c->options->keep_warm && may_ping(c);
}

static void forget_old_close(struct connections *c) {
    int64_t lowered_at = c->origin->lowered_at;
    if (lowered_at && loop_now(c->loop) > lowered_at + UNMEASURED_CLOSE_LIFETIME &&
        atomic_compare_exchange_strong(&c->origin->lowered_at, &lowered_at, 0))
        c->origin->safe_idle_age = ASSUMED_SAFE_AGE;
}

static void do_upkeep(void *context) {
    struct connections *c = context;
    int64_t now = loop_now(c->loop);
    if (c->ping.job.multi) /* on_pinged() sets the timer again */
        return;
    free_unused_multis(c);
    if (is_wanted_warm(c)) {
        idle_meter_start(&c->meter);
        if (safe_idle_age(c) >= MIN_PING_INTERVAL)
            keep_warm(c);
        else /* a measurement may yet raise safe_idle_age() */
            timer_set(c->loop, &c->upkeep, now + SECOND);
        return;
    }
    idle_meter_stop(&c->meter);
    if (!may_ping(c))
        forget_old_close(c);
    if (c->multis.count > 1)
        timer_set(c->loop, &c->upkeep, now + MAX(safe_idle_age(c), SECOND));
}

static void on_pinged(void *context, enum ping_result result) {
    struct connections *c = context;
    if (result == PING_FAILED) /* the server is down: no pings until the next request */
        c->last_used_at = MIN(c->last_used_at, loop_now(c->loop) - c->options->keep_warm);
    timer_set(c->loop, &c->upkeep, loop_now(c->loop));
}

void connections_note_use(struct connections *c) {
    c->last_used_at = loop_now(c->loop);
    int64_t due = c->last_used_at + MIN_PING_INTERVAL;
    if (!timer_is_set(&c->upkeep) || c->upkeep.due > due)
        timer_set(c->loop, &c->upkeep, due);
}

struct origin *connections_origin(const struct connections *c) {
    return c->origin;
}

struct connections *connections_new(struct loop *loop, const struct pool_options *options,
                                    struct slice origin, atomic_int *idle_total) {
    struct connections *c = NEW(struct connections);
    c->loop = loop;
    c->options = options;
    c->origin = origins_get(options->origins, origin,
                            options->keep_warm ? FIRST_SAFE_AGE : ASSUMED_SAFE_AGE);
    c->idle_total = idle_total;
    c->upkeep = (struct timer){.run = do_upkeep, .context = c};
    ping_init(&c->ping, options, c->origin, on_pinged, c);
    idle_meter_init(&c->meter, loop, options, c->origin);
    return c;
}

void connections_free(struct connections *c) {
    timer_cancel(c->loop, &c->upkeep);
    idle_meter_stop(&c->meter);
    ping_cancel(&c->ping);
    VEC_EACH(multi, &c->multis)
        multi_free(*multi);
    alloc_free(c->multis.items);
    alloc_free(c);
}
