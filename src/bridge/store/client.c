/* One event loop's client of the carry store. Its states are CLOSED ─▶ GREETING ─▶ READY, and any
 * failure leads back to CLOSED. The greeting ends when the first ping is answered.
 *
 * All entries are in one hash slot, so even in a cluster they are on one server, the `owner`. A
 * redirected command is sent again to the server that the redirect names. */
#include "base/clock.h"
#include "base/vec.h"
#include "bridge/store/connection.h"
#include "bridge/store/entry.h"

enum {
    /* New commands are skipped while this many bytes of commands are unanswered. */
    MAX_PENDING = 2 * STORE_MAX_VALUE,
    /* One each for the slot's current owner, its previous owner, and the target of a migration. */
    MAX_CONNECTIONS = 3,
    MAX_REDIRECTS = 4,
};

static const int64_t FIRST_RETRY = 25 * MILLISECOND;
static const int64_t LONGEST_RETRY = SECOND;
static const int64_t GREETING_LIMIT = 5 * SECOND;
static const int64_t PING_INTERVAL = 2 * SECOND;

/* How long start-up waits for all workers to connect. After that they keep trying in the
 * background. */
static const int64_t LONGEST_START = SECOND;

/* Unused key names, chosen to hash to the middle of each third of a cluster's slots. Redirects for
 * these keys reveal other servers. If the owner fails, those servers can name the new owner. */
static const char *const LANDMARKS[] = {"c2r:a3", "c2r:v0", "c2r:d3"};

struct batch_command {
    struct store_command command;
    struct store_batch *batch;
    size_t end; /* where this command ends in the batch's `bytes` */
    enum { OTHER_COMMAND, GET_ENTRY, FIND_LANDMARK } kind;
    size_t index; /* of the secret for GET_ENTRY, or into LANDMARKS for FIND_LANDMARK */
    struct store_secret secret;
    unsigned redirects;
};

/* Commands that were sent together. */
struct store_batch {
    struct store_client *client;
    struct link link;
    struct store_call *call; /* NULL if no caller is waiting */
    struct timer deadline;
    struct buf bytes; /* the encoded commands, kept in case of a redirect */
    VEC(struct batch_command) commands;
    size_t unanswered;
    bool is_late;
    bool has_failed;
};

struct store_client {
    struct store *store;
    struct loop *loop;
    enum { CLOSED, GREETING, READY } state;
    bool is_starting; /* store_client_new() is running the loop */
    struct store_connection connections[MAX_CONNECTIONS];
    struct store_connection *owner;
    /* The servers to try in turn: the configured server, and then those that own the LANDMARKS
     * keys. */
    struct redis_address servers[1 + COUNT_OF(LANDMARKS)];
    size_t attempts; /* connection attempts since the client was last ready */
    struct link batches;
    size_t pending; /* the total size of the batches' commands */
    size_t late_batches;

    struct timer timer; /* for the next attempt, the end of the greeting or the next ping */
    int64_t retry_delay;
    struct store_batch *ping; /* the unanswered ping, if any */
    bool had_problem;         /* since the last ping */
    bool is_failing;          /* the state last passed to store_report() */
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
    bool is_answered = !batch->unanswered && !batch->has_failed;
    if (!is_answered && timer_is_set(&batch->deadline))
        count_failure(client);
    timer_cancel(client->loop, &batch->deadline);
    list_remove(&batch->link);
    client->pending -= batch->bytes.size;
    client->late_batches -= batch->is_late;
    if (client->ping == batch)
        client->ping = NULL;
    end_call(batch->call, is_answered);
    buf_free(&batch->bytes);
    alloc_free(batch->commands.items);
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

static struct store_batch *new_batch(struct store_client *client) {
    struct store_batch *batch = alloc_bytes(sizeof *batch);
    *batch =
        (struct store_batch){.client = client, .deadline = {.run = on_deadline, .context = batch}};
    return batch;
}

/* Records a command whose bytes have just been appended to `batch->bytes`. */
static void end_command(struct store_batch *batch, struct batch_command command) {
    command.batch = batch;
    command.end = batch->bytes.size;
    VEC_PUSH(&batch->commands, command);
}

static struct store_batch *send_batch(struct store_batch *batch) {
    struct store_client *client = batch->client;
    size_t start = 0;
    VEC_EACH(each, &batch->commands) {
        each->command.bytes = (struct slice){batch->bytes.data + start, each->end - start};
        start = each->end;
        connection_await(client->owner, &each->command);
    }
    batch->unanswered = batch->commands.count;
    list_append(&client->batches, &batch->link);
    client->pending += batch->bytes.size;
    connection_send(client->owner, buf_slice(&batch->bytes));
    return batch;
}

/* Connecting */

static void stop_starting(void *context) {
    struct store_client *client = context;
    if (client->is_starting)
        loop_stop(client->loop);
    client->is_starting = false;
}

static void disconnect(struct store_client *client) {
    if (client->state == READY)
        atomic_fetch_add(&client->store->disconnected, 1);
    client->state = CLOSED;
    for (size_t at = 0; at < MAX_CONNECTIONS; at++)
        connection_close(&client->connections[at]);
    LIST_EACH(link, &client->batches)
        end_batch(OWNER_OF(link, struct store_batch, link));
}

static void fail_client(struct store_client *client, const char *problem) {
    note_problem(client, problem);
    disconnect(client);
    timer_set(client->loop, &client->timer, clock_now() + client->retry_delay);
    client->retry_delay = MIN(client->retry_delay * 2, LONGEST_RETRY);
    stop_starting(client);
}

/* Pings with a PEXPIRE of an unused key. A cluster node would answer a real PING itself, and so
 * never reveal by a redirect that the entries have moved. */
static void send_ping(struct store_client *client, int64_t limit) {
    struct store_batch *batch = new_batch(client);
    resp_add(&batch->bytes, S("PEXPIRE"), S(ENTRY_PREFIX), S("1"));
    end_command(batch, (struct batch_command){0});
    for (size_t at = 0; at < COUNT_OF(LANDMARKS); at++) {
        resp_add(&batch->bytes, S("PEXPIRE"), slice_of(LANDMARKS[at]), S("1"));
        end_command(batch, (struct batch_command){.kind = FIND_LANDMARK, .index = at});
    }
    client->ping = send_batch(batch);
    timer_set(client->loop, &client->timer, clock_now() + limit);
}

static void connect_to_next_server(struct store_client *client) {
    const struct redis_address *server;
    do
        server = &client->servers[client->attempts++ % COUNT_OF(client->servers)];
    while (!*server->authority);
    client->state = GREETING;
    connection_open(client->owner, server);
    send_ping(client, GREETING_LIMIT);
}

static void become_ready(struct store_client *client) {
    client->state = READY;
    client->had_problem = false;
    client->attempts = 0;
    atomic_fetch_sub(&client->store->disconnected, 1);
    timer_set(client->loop, &client->timer, clock_now() + PING_INTERVAL);
    stop_starting(client);
}

/* Pings detect a connection that has died silently. A client counts as recovered only after a whole
 * interval without a problem, so that a flapping store does not flood the log. */
static void ping(struct store_client *client) {
    if (client->is_failing && !client->had_problem) {
        store_report(client->store, NULL);
        client->is_failing = false;
        client->retry_delay = FIRST_RETRY;
    }
    client->had_problem = client->late_batches > 0;
    send_ping(client, PING_INTERVAL);
}

static void on_timer(void *context) {
    struct store_client *client = context;
    if (client->state == CLOSED)
        connect_to_next_server(client);
    else if (client->ping)
        fail_client(client, "it does not answer");
    else
        ping(client);
}

/* Replies */

/* A connection to `address`, opened if need be; NULL if all connections are busy with other
 * servers. */
static struct store_connection *connection_to(struct store_client *client,
                                              const struct redis_address *address,
                                              const struct store_connection *being_read) {
    struct store_connection *spare = NULL;
    for (size_t at = 0; at < MAX_CONNECTIONS; at++) {
        struct store_connection *each = &client->connections[at];
        if (strcmp(each->address.authority, address->authority) == 0)
            return each;
        if (each != client->owner && each != being_read &&
            (!connection_is_open(each) || (!spare && list_is_empty(&each->commands))))
            spare = each;
    }
    if (spare)
        connection_open(spare, address);
    return spare;
}

/* If the error is a redirect that can be followed, sends the command again and returns true. MOVED
 * names the slot's owner. ASK names the server that the slot is migrating to, for this command
 * alone. */
static bool follow_redirect(struct store_connection *from, struct batch_command *sent,
                            struct slice error) {
    struct store_client *client = from->context;
    struct redis_address address;
    struct store_connection *to = NULL;
    if (sent->redirects++ < MAX_REDIRECTS && redis_read_redirect(&address, error, &from->address))
        to = connection_to(client, &address, from);
    if (!to)
        return false;
    sent->command.follows_asking = slice_starts_with(error, "ASK ");
    if (sent->command.follows_asking)
        connection_send(to, S("*1\r\n$6\r\nASKING\r\n"));
    else
        client->owner = to;
    connection_await(to, &sent->command);
    connection_send(to, sent->command.bytes);
    return true;
}

/* Returns false if the error has closed the client, which ends all batches. */
static bool take_error(struct store_client *client, struct store_batch *batch, struct slice error) {
    char problem[MAX_PROBLEM];
    describe_refusal(problem, "a command", error);
    batch->has_failed = true;
    /* READONLY follows a failover, after which reconnecting to the same host name reaches the new
     * primary. */
    if (client->state == GREETING || slice_starts_with(error, "READONLY") ||
        slice_starts_with(error, "NOAUTH"))
        fail_client(client, problem);
    else
        note_problem(client, problem);
    return client->state != CLOSED;
}

static void take_entry(const struct batch_command *get, struct slice entry) {
    const struct store_call *call = get->batch->call;
    struct buf value = {0};
    if (entry_decrypt(&get->secret, entry, &value))
        call->found(call->context, get->index, buf_slice(&value));
    else
        note_problem(get->batch->client,
                     "it returned an entry that is damaged or of another version");
    buf_free(&value);
}

static void on_reply(struct store_connection *connection, struct store_command *command,
                     enum resp_kind kind, struct slice text) {
    struct store_client *client = connection->context;
    struct batch_command *sent = OWNER_OF(command, struct batch_command, command);
    struct store_batch *batch = sent->batch;
    if (sent->kind == FIND_LANDMARK) {
        if (kind == RESP_ERROR)
            redis_read_redirect(&client->servers[1 + sent->index], text, &connection->address);
    } else if (kind == RESP_ERROR) {
        if (follow_redirect(connection, sent, text) || !take_error(client, batch, text))
            return;
    } else if (kind == RESP_STRING && sent->kind == GET_ENTRY && batch->call) {
        take_entry(sent, text);
    }
    if (--batch->unanswered)
        return;
    end_batch(batch);
    if (client->state == GREETING)
        become_ready(client);
}

/* A server that no longer owns the slot, and owes no replies, may close its connection without
 * harm. */
static void on_connection_failed(struct store_connection *connection, const char *problem) {
    struct store_client *client = connection->context;
    if (connection == client->owner || !list_is_empty(&connection->commands))
        fail_client(client, problem);
}

/* Calls */

static bool can_send(const struct store_client *client) {
    return client->state == READY && client->pending < MAX_PENDING;
}

/* Starts the batch's deadline, and returns whether `call` should wait for the batch. No call waits
 * while an earlier batch is late, since replies arrive in order. */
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
    struct store_batch *batch = new_batch(client);
    struct buf name = {0};
    /* GET and PEXPIRE for each entry. GETEX would do both, but needs Redis 6.2; MGET fails while
     * the slot migrates. */
    for (size_t at = count - MIN(count, STORE_MAX_GET); at < count; at++) {
        buf_clear(&name);
        entry_name(&secrets[at], &name);
        resp_add(&batch->bytes, S("GET"), buf_slice(&name));
        end_command(batch,
                    (struct batch_command){.kind = GET_ENTRY, .index = at, .secret = secrets[at]});
        resp_add(&batch->bytes, S("PEXPIRE"), buf_slice(&name), buf_slice(&client->store->max_age));
        end_command(batch, (struct batch_command){0});
    }
    buf_free(&name);
    return await(send_batch(batch), call);
}

bool store_put(struct store_client *client, struct store_call *call,
               const struct store_secret *secret, struct slice value) {
    if (!can_send(client) || value.size > STORE_MAX_VALUE)
        return count_failure(client);
    struct buf name = {0};
    struct buf entry = {0};
    struct store_batch *batch = new_batch(client);
    entry_name(secret, &name);
    entry_encrypt(secret, value, &entry);
    resp_add(&batch->bytes, S("SET"), buf_slice(&name), buf_slice(&entry), S("PX"),
             buf_slice(&client->store->max_age));
    end_command(batch, (struct batch_command){0});
    buf_free(&name);
    buf_free(&entry);
    return await(send_batch(batch), call) || !call;
}

struct store_client *store_client_new(struct store *store, struct loop *loop) {
    static const struct connection_events events = {on_reply, on_connection_failed};
    struct store_client *client = alloc_bytes(sizeof *client);
    *client = (struct store_client){
        .store = store,
        .loop = loop,
        .is_starting = !store_is_failing(store),
        .owner = client->connections,
        .timer = {.run = on_timer, .context = client},
        .retry_delay = FIRST_RETRY,
    };
    for (size_t at = 0; at < MAX_CONNECTIONS; at++)
        client->connections[at] =
            (struct store_connection){store, loop, &events, .context = client};
    memcpy(client->servers[0].authority, store->options.url.authority, MAX_AUTHORITY);
    list_init(&client->batches);
    atomic_fetch_add(&store->disconnected, 1);
    connect_to_next_server(client);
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
    disconnect(client);
    atomic_fetch_sub(&client->store->disconnected, 1);
    timer_cancel(client->loop, &client->timer);
    for (size_t at = 0; at < MAX_CONNECTIONS; at++)
        connection_free(&client->connections[at]);
    alloc_free(client);
}
