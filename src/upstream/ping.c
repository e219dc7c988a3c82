#include "upstream/ping.h"

#include "upstream/handle.h"

enum { MAX_REPLY_BYTES = 256 * 1024, CLOSES_TO_GIVE_UP = 2 };

static const int64_t REPLY_TIMEOUT = 5 * SECOND;
static const int64_t MEASUREMENT_LIFETIME = 3600 * SECOND;
static const int64_t RETRY_DELAY = 2 * SECOND; /* if the upstream could not be reached */

/* The value of `next_measurement` while a measurement runs. */
static const int64_t UNDER_WAY = INT64_MAX;

static size_t discard(const char *data, size_t unit, size_t size, void *context) {
    (void)data, (void)unit;
    curl_off_t received = 0;
    curl_easy_getinfo(context, CURLINFO_SIZE_DOWNLOAD_T, &received);
    return received > MAX_REPLY_BYTES ? 0 : size;
}

static void on_ping_completed(void *context, CURLcode result) {
    struct ping *ping = context;
    job_remove(&ping->job);
    long connects = 0;
    curl_easy_getinfo(ping->job.handle, CURLINFO_NUM_CONNECTS, &connects);
    /* Pings stop only after several closes in a row, since a single close may be due to the
     * server's limit on requests per connection. */
    bool is_unanswered = result == CURLE_GOT_NOTHING || result == CURLE_OPERATION_TIMEDOUT;
    ping->closes =
        ping->job.kept_connection ? 0 : ping->closes + (result == CURLE_OK || is_unanswered);
    if (ping->closes >= CLOSES_TO_GIVE_UP) {
        ping->origin->no_pings_until = clock_now() + MEASUREMENT_LIFETIME;
        atomic_compare_exchange_strong(&ping->origin->safe_idle_age, &(int64_t){FIRST_SAFE_AGE},
                                       ASSUMED_SAFE_AGE);
    }
    ping->done(ping->context, result != CURLE_OK ? PING_FAILED
                              : connects         ? PING_CONNECTED
                                                 : PING_REUSED);
}

void ping_init(struct ping *ping, const struct pool_options *options, struct origin *origin,
               ping_callback *done, void *context) {
    *ping = (struct ping){
        {.completed = on_ping_completed, .context = ping}, options, origin, 0, done, context};
}

void ping_send(struct ping *ping, struct multi *multi) {
    if (!ping->job.handle) {
        CURL *handle = ping->job.handle = handle_new(ping->options);
        handle_set_url(handle, ping->origin->name);
        curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "OPTIONS");
        curl_easy_setopt(handle, CURLOPT_USERAGENT, "chat2responses/" C2R_VERSION " (keep-alive)");
        curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS,
                         (long)((ping->options->connect_timeout + REPLY_TIMEOUT) / MILLISECOND));
        curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, discard);
        curl_easy_setopt(handle, CURLOPT_WRITEDATA, handle);
    }
    multi_start(multi, &ping->job);
}

void ping_cancel(struct ping *ping) {
    job_remove(&ping->job);
    curl_easy_cleanup(ping->job.handle);
    ping->job.handle = NULL;
}

/* The idle time that is safe for requests, given that a connection was still open after `survived`.
 * The margin is there because the network may delay a request more than it did the ping. */
static int64_t with_margin(int64_t survived) {
    return survived / 5 * 4;
}

static void release_connection(struct idle_meter *meter) {
    timer_cancel(meter->loop, &meter->timer);
    ping_cancel(&meter->ping);
    multi_free(meter->multi);
    meter->multi = NULL;
}

static void end_measurement(struct idle_meter *meter, int64_t next) {
    release_connection(meter);
    atomic_compare_exchange_strong(&meter->ping.origin->next_measurement, &(int64_t){UNDER_WAY},
                                   next);
}

static void on_meter_timer(void *context) {
    struct idle_meter *meter = context;
    if (meter->multi->idle.count && meter->age)
        ping_send(&meter->ping, meter->multi);
    else /* the connection was closed, or the safe age is already long enough */
        end_measurement(meter, loop_now(meter->loop) + MEASUREMENT_LIFETIME);
}

static void on_meter_pinged(void *context, enum ping_result result) {
    struct idle_meter *meter = context;
    const struct pool_options *options = meter->ping.options;
    struct origin *origin = meter->ping.origin;
    if (result == PING_FAILED && !meter->age)
        origin->next_measurement = clock_now() + RETRY_DELAY;
    if (result == PING_REUSED)
        origin->safe_idle_age = MAX(origin->safe_idle_age, with_margin(meter->age));
    bool goes_on = result == (meter->age ? PING_REUSED : PING_CONNECTED) &&
                   origin->safe_idle_age < MIN(options->keep_idle, options->keep_warm);
    meter->age = goes_on ? origin->safe_idle_age / 2 * 5 : 0; /* twice the last wait */
    timer_set(meter->loop, &meter->timer, clock_now() + meter->age);
}

void idle_meter_init(struct idle_meter *meter, struct loop *loop,
                     const struct pool_options *options, struct origin *origin) {
    *meter = (struct idle_meter){.loop = loop, .timer = {.run = on_meter_timer, .context = meter}};
    ping_init(&meter->ping, options, origin, on_meter_pinged, meter);
}

void idle_meter_start(struct idle_meter *meter) {
    struct origin *origin = meter->ping.origin;
    int64_t due = origin->next_measurement;
    if (loop_now(meter->loop) < due ||
        !atomic_compare_exchange_strong(&origin->next_measurement, &due, UNDER_WAY))
        return;
    if (meter->multi)
        release_connection(meter);
    meter->age = 0;
    meter->multi = multi_new(meter->loop, origin, NULL);
    if (meter->multi)
        ping_send(&meter->ping, meter->multi);
    else
        origin->next_measurement = due;
}

void idle_meter_stop(struct idle_meter *meter) {
    if (meter->multi)
        end_measurement(meter, 0);
}
