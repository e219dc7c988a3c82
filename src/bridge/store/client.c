/* One connection to the store. Commands are pipelined, so replies come in the order of the batches.
 *
 *   CLOSED ─▶ GREETING ─▶ READY, and from either of those back to CLOSED
 *
 * The greeting is AUTH and SELECT, where they are needed, and a PING.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "bridge/store/common.h"
#include "bridge/store/entry.h"
#include "bridge/store/resp.h"
#include "upstream/tcp_stream.h"

/* The commands that await replies may take this many bytes. Later ones are skipped. */
enum { MAX_PENDING = 2 * STORE_MAX_VALUE, MAX_ERROR_CODE = 16 };

static const int64_t FIRST_RETRY = 25 * MILLISECOND;
static const int64_t LONGEST_RETRY = SECOND;
static const int64_t GREETING_LIMIT = 5 * SECOND;
static const int64_t PING_INTERVAL = 2 * SECOND;

/* How long start-up waits for all the workers to connect. They then go on in the background. */
static const int64_t LONGEST_START = SECOND;

/* Commands that were sent together. */
struct store_batch {
    struct store_client *client;
    struct link link;
    struct store_call *call; /* NULL if nobody waits */
    struct timer deadline;
    size_t size; /* of the commands */
    size_t replies;
    size_t replies_read;
    bool is_late;
    bool is_refused;
    /* For a get, whose replies come in pairs: a value, then the result of resetting its age. */
    size_t first_index;
    size_t secret_count;
    struct store_secret secrets[];
};

struct store_client {
    struct store *store;
    struct loop *loop;
    enum { CLOSED, GREETING, READY } state;
    bool is_starting; /* store_client_new() is running the loop */
    struct tcp_stream *stream;
    struct resp_reader reader;
    struct link batches;
    size_t pending; /* the sum of their sizes */
    size_t late_batches;

    struct timer timer; /* for the next attempt, the end of the greeting or the next ping */
    int64_t retry_delay;
    struct store_batch *ping; /* until it is answered */
    bool had_problem;         /* since the last ping */
    bool is_failing;          /* as reported to the store */
};

static void note_problem(struct store_client *client, const char *problem) {
    client->had_problem = true;
    if (!client->is_failing)
        store_report(client->store, problem);
    client->is_failing = true;
}

/* Returns false, for `return count_failure(...)`. */
static bool count_failure(struct store_client *client) {
    atomic_fetch_add(&client->store->failures, 1);
    return false;
}

/* Batches */

void store_cancel(struct store_call *call) {
    if (call->batch)
        call->batch->call = NULL;
    call->batch = NULL;
}

static void end_call(struct store_call *call, bool is_answered) {
    if (!call)
        return;
    store_cancel(call);
    call->is_answered = is_answered;
    call->done(call->context);
}

static void end_batch(struct store_batch *batch) {
    struct store_client *client = batch->client;
    bool is_answered = batch->replies_read == batch->replies && !batch->is_refused;
    if (!is_answered && timer_is_set(&batch->deadline))
        count_failure(client);
    timer_cancel(client->loop, &batch->deadline);
    list_remove(&batch->link);
    client->pending -= batch->size;
    client->late_batches -= batch->is_late;
    if (client->ping == batch)
        client->ping = NULL;
    end_call(batch->call, is_answered);
    alloc_free(batch);
}

static void on_deadline(void *context) {
    struct store_batch *batch = context;
    batch->is_late = true;
    batch->client->late_batches++;
    count_failure(batch->client);
    note_problem(batch->client, "it took longer than carry-store-timeout to answer");
    end_call(batch->call, false);
}

/* Sends and frees the commands. The batch has room for `secret_count` secrets. */
static struct store_batch *send_batch(struct store_client *client, struct buf *commands,
                                      size_t replies, size_t secret_count) {
    struct store_batch *batch = alloc_bytes(sizeof *batch + secret_count * sizeof *batch->secrets);
    *batch = (struct store_batch){.client = client,
                                  .deadline = {.run = on_deadline, .context = batch},
                                  .size = commands->size,
                                  .replies = replies,
                                  .secret_count = secret_count};
    list_append(&client->batches, &batch->link);
    client->pending += batch->size;
    tcp_stream_write(client->stream, buf_slice(commands));
    buf_free(commands);
    return batch;
}

/* The connection */

static void stop_starting(void *context) {
    struct store_client *client = context;
    if (client->is_starting)
        loop_stop(client->loop);
    client->is_starting = false;
}

static void close_connection(struct store_client *client) {
    if (client->state == READY)
        atomic_fetch_add(&client->store->disconnected, 1);
    client->state = CLOSED;
    tcp_stream_close(client->stream);
    resp_reader_reset(&client->reader);
    LIST_EACH(link, &client->batches)
        end_batch(OWNER_OF(link, struct store_batch, link));
}

static void fail_connection(void *context, const char *problem) {
    struct store_client *client = context;
    note_problem(client, problem);
    close_connection(client);
    timer_set(client->loop, &client->timer, clock_now() + client->retry_delay);
    client->retry_delay = MIN(client->retry_delay * 2, LONGEST_RETRY);
    stop_starting(client);
}

static void open_connection(struct store_client *client) {
    struct buf commands = {0};
    client->state = GREETING;
    tcp_stream_open(client->stream);
    send_batch(client, &commands, store_add_greeting(client->store, &commands), 0);
    timer_set(client->loop, &client->timer, clock_now() + GREETING_LIMIT);
}

static void become_ready(struct store_client *client) {
    client->state = READY;
    client->had_problem = false;
    atomic_fetch_sub(&client->store->disconnected, 1);
    timer_set(client->loop, &client->timer, clock_now() + PING_INTERVAL);
    stop_starting(client);
}

/* Pings find a connection that has died silently. A client counts as recovered only after a whole
 * interval without a problem, so that a store which comes and goes does not flood the log. */
static void ping(struct store_client *client) {
    if (client->is_failing && !client->had_problem) {
        store_report(client->store, NULL);
        client->is_failing = false;
        client->retry_delay = FIRST_RETRY;
    }
    client->had_problem = client->late_batches > 0;
    struct buf command = {0};
    resp_add(&command, S("PING"));
    client->ping = send_batch(client, &command, 1, 0);
    timer_set(client->loop, &client->timer, clock_now() + PING_INTERVAL);
}

static void on_timer(void *context) {
    struct store_client *client = context;
    if (client->state == CLOSED)
        open_connection(client);
    else if (client->state == GREETING || client->ping)
        fail_connection(client, "it does not answer");
    else
        ping(client);
}

/* Replies */

/* Only an error's first word, its code, is logged: the rest may quote the password. */
static void take_error(struct store_client *client, struct store_batch *batch, struct slice text) {
    struct slice code = slice_head(slice_take_until(&text, ' '), MAX_ERROR_CODE);
    char problem[96];
    snprintf(problem, sizeof problem, "it refused %s with %.*s",
             client->state == GREETING ? "the user, password or database" : "a command",
             SLICE_ARGS(code));
    batch->is_refused = true;
    /* READONLY follows a failover, after which the same name leads to the new primary. */
    if (client->state == GREETING || slice_is(code, "READONLY") || slice_is(code, "NOAUTH"))
        fail_connection(client, problem);
    else
        note_problem(client, problem);
}

static void take_entry(struct store_batch *batch, size_t at, struct slice entry) {
    struct buf value = {0};
    if (entry_decrypt(&batch->secrets[at], entry, &value))
        batch->call->found(batch->call->context, batch->first_index + at, buf_slice(&value));
    else
        note_problem(batch->client, "it returned an entry that is damaged or of another version");
    buf_free(&value);
}

static void take_reply(struct store_client *client, enum resp_kind kind, struct slice text) {
    if (kind == RESP_INVALID || list_is_empty(&client->batches)) {
        fail_connection(client, "its reply is too large, or not that of Valkey or Redis");
        return;
    }
    struct store_batch *batch = OWNER_OF(client->batches.next, struct store_batch, link);
    size_t at = batch->replies_read++;
    if (kind == RESP_ERROR)
        take_error(client, batch, text);
    else if (kind == RESP_STRING && batch->call && batch->secret_count && at % 2 == 0)
        take_entry(batch, at / 2, text);
    if (client->state == CLOSED || batch->replies_read < batch->replies)
        return;
    end_batch(batch);
    if (client->state == GREETING)
        become_ready(client);
}

static void on_data(void *context, struct slice bytes) {
    struct store_client *client = context;
    struct slice text = {0};
    enum resp_kind kind;
    resp_feed(&client->reader, bytes);
    while (client->state != CLOSED && (kind = resp_next(&client->reader, &text)) != RESP_INCOMPLETE)
        take_reply(client, kind, text);
}

/* Calls */

static bool can_send(const struct store_client *client) {
    return client->state == READY && client->pending < MAX_PENDING;
}

/* Starts the batch's deadline, and returns whether `call` waits for it. It does not while an
 * earlier batch is late, since that one's replies have to come first. */
static bool await(struct store_batch *batch, struct store_call *call) {
    struct store_client *client = batch->client;
    timer_set(client->loop, &batch->deadline, clock_now() + client->store->options.timeout);
    if (!call || client->late_batches)
        return false;
    batch->call = call;
    call->batch = batch;
    return true;
}

bool store_get(struct store_client *client, struct store_call *call,
               const struct store_secret *secrets, size_t count) {
    call->is_answered = count == 0;
    if (count == 0)
        return false;
    if (!can_send(client) || client->late_batches)
        return count_failure(client);
    size_t first = count - MIN(count, STORE_MAX_GET);
    struct buf commands = {0};
    struct buf name = {0};
    /* GETEX would do both, but needs Redis 6.2. MGET fails on a store that is sharded. */
    for (size_t at = first; at < count; at++) {
        buf_clear(&name);
        entry_name(&secrets[at], &name);
        resp_add(&commands, S("GET"), buf_slice(&name));
        resp_add(&commands, S("PEXPIRE"), buf_slice(&name), buf_slice(&client->store->max_age));
    }
    buf_free(&name);
    struct store_batch *batch = send_batch(client, &commands, 2 * (count - first), count - first);
    batch->first_index = first;
    memcpy(batch->secrets, secrets + first, batch->secret_count * sizeof *secrets);
    return await(batch, call);
}

bool store_put(struct store_client *client, struct store_call *call,
               const struct store_secret *secret, struct slice value) {
    if (!can_send(client) || value.size > STORE_MAX_VALUE)
        return count_failure(client);
    struct buf name = {0};
    struct buf entry = {0};
    struct buf command = {0};
    entry_name(secret, &name);
    entry_encrypt(secret, value, &entry);
    resp_add(&command, S("SET"), buf_slice(&name), buf_slice(&entry), S("PX"),
             buf_slice(&client->store->max_age));
    buf_free(&name);
    buf_free(&entry);
    return await(send_batch(client, &command, 1, 0), call);
}

struct store_client *store_client_new(struct store *store, struct loop *loop) {
    static const struct tcp_events events = {on_data, fail_connection};
    const struct redis_url *url = &store->options.url;
    struct tcp_options tcp = {url->authority, url->uses_tls, store->options.ca_file};
    struct store_client *client = alloc_bytes(sizeof *client);
    *client = (struct store_client){
        .store = store,
        .loop = loop,
        .is_starting = !store_is_failing(store),
        .stream = tcp_stream_new(loop, &tcp, &events, client),
        .reader = {.max_reply = STORE_MAX_VALUE + 2 * ENTRY_OVERHEAD}, /* with room for framing */
        .timer = {.run = on_timer, .context = client},
        .retry_delay = FIRST_RETRY,
    };
    list_init(&client->batches);
    atomic_fetch_add(&store->disconnected, 1);
    open_connection(client);
    struct timer start_limit = {.run = stop_starting, .context = client};
    timer_set(loop, &start_limit, store->created_at + LONGEST_START);
    if (client->is_starting)
        loop_run(loop);
    timer_cancel(loop, &start_limit);
    return client;
}

void store_client_free(struct store_client *client) {
    if (!client)
        return;
    close_connection(client);
    atomic_fetch_sub(&client->store->disconnected, 1);
    timer_cancel(client->loop, &client->timer);
    tcp_stream_free(client->stream);
    alloc_free(client);
}
