#include "unit/bridge/rig.h"

#include "bridge/quirks.h"
#include "translate/carry/cache.h"

struct rig rig;

static void add_json(struct buf *out, const char *text) {
    for (; *text; text++)
        buf_add_char(out, (char)(*text == '\'' ? '"' : *text));
}

bool contains(const struct buf *text, const char *part) {
    struct buf wanted = {0};
    add_json(&wanted, part);
    bool found = slice_contains(buf_slice(text), buf_text(&wanted));
    buf_free(&wanted);
    return found;
}

static struct transfer *start(struct transport *transport, const struct transfer_request *request,
                              const struct transfer_events *events, void *context) {
    (void)transport;
    assert_in_range(rig.sent_count, 0, MAX_TRANSFERS - 1);
    struct transfer *transfer = &rig.sent[rig.sent_count++];
    *transfer = (struct transfer){.events = events, .context = context};
    buf_add_text(&transfer->url, request->url);
    headers_copy(&transfer->headers, request->headers);
    if (request->body)
        rope_flatten(request->body, &transfer->body);
    return transfer;
}

static bool has_sent_body(const struct transfer *transfer) {
    assert_int_equal(transfer->state, OPEN);
    return !transfer->still_uploading;
}

static void set_paused(struct transfer *transfer, bool paused) {
    assert_int_equal(transfer->state, OPEN);
    transfer->paused = paused;
}

static void cancel(struct transfer *transfer) {
    assert_int_equal(transfer->state, OPEN);
    transfer->state = CANCELLED;
}

static void abandon(struct transfer *transfer) {
    assert_int_equal(transfer->state, OPEN);
    transfer->state = ABANDONED;
}

static struct transfer *open_transfer(size_t index) {
    assert_true(index < rig.sent_count);
    assert_int_equal(rig.sent[index].state, OPEN);
    return &rig.sent[index];
}

void upstream_head(size_t transfer, int status) {
    struct transfer *open = open_transfer(transfer);
    open->events->head(open->context, status, &rig.upstream_headers);
}

void upstream_data(size_t transfer, const char *text) {
    struct transfer *open = open_transfer(transfer);
    struct buf bytes = {0};
    add_json(&bytes, text);
    open->events->data(open->context, buf_slice(&bytes));
    buf_free(&bytes);
}

void upstream_end(size_t transfer, const struct api_error *failure) {
    struct transfer *open = open_transfer(transfer);
    open->state = ENDED;
    open->events->end(open->context, failure);
}

void upstream_answer(size_t transfer, int status, const char *body) {
    upstream_head(transfer, status);
    if (rig.sent[transfer].state == OPEN)
        upstream_data(transfer, body);
    if (rig.sent[transfer].state == OPEN)
        upstream_end(transfer, NULL);
}

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    (void)context, (void)length;
    assert_int_equal(rig.status, 0);
    rig.status = status;
    headers_copy(&rig.headers, headers);
}

static void on_data(void *context, struct slice bytes) {
    (void)context;
    assert_true(rig.status && !rig.ended);
    buf_add(&rig.body, bytes);
}

static void on_end(void *context, bool whole) {
    (void)context;
    assert_true(rig.status && !rig.ended);
    rig.ended = true;
    rig.whole = whole;
}

static void clear(void) {
    bridge_free(rig.bridge);
    for (struct transfer *sent = rig.sent; sent < rig.sent + rig.sent_count; sent++) {
        assert_int_not_equal(sent->state, OPEN);
        buf_free(&sent->url);
        buf_free(&sent->body);
        headers_free(&sent->headers);
    }
    outcome_free(&rig.outcome);
    headers_free(&rig.headers);
    buf_free(&rig.body);
    headers_free(&rig.upstream_headers);
    rig = (struct rig){rig.transport, rig.endpoint, .params = rig.params,
                       .client_headers = rig.client_headers, .log = rig.log};
}

static void start_bridge(const char *body) {
    struct buf text = {0};
    struct chat_request request;
    add_json(&text, body);
    assert_true(chat_request_parse(&request, &text, &(struct api_error){0}));
    rig.bridge = bridge_start(&rig.params, &request);
}

void rig_start_body(const char *body) {
    clear();
    start_bridge(body);
}

void rig_start_beside(const char *members) {
    struct buf body = {0};
    buf_printf(&body, "{'model':'m','messages':[{'role':'user','content':'Hi'}]%s%s}",
               *members ? "," : "", members);
    start_bridge(buf_text(&body));
    buf_free(&body);
}

void rig_start(const char *members) {
    clear();
    rig_start_beside(members);
}

static void stop_loop(void *loop) {
    loop_stop(loop);
}

void rig_turn(void) {
    struct task stop = {.run = stop_loop, .context = rig.transport.loop};
    loop_yield(rig.transport.loop, &stop);
    loop_run(rig.transport.loop);
}

void rig_wait_out(enum bridge_state state) {
    while (bridge_state(rig.bridge) == state)
        rig_turn();
}

void rig_send(const char *members) {
    rig_start(members);
    rig_turn();
}

static void add_to_log(const char *sentence) {
    buf_printf(&rig.log, "%s\n", sentence);
}

int rig_set_up(void **state) {
    (void)state;
    static const struct sink_events events = {on_head, on_data, on_end};
    rig = (struct rig){.transport = {.loop = loop_new(),
                                     .start = start,
                                     .has_sent_body = has_sent_body,
                                     .pause = set_paused,
                                     .cancel = cancel,
                                     .abandon = abandon},
                       .params = {.transport = &rig.transport,
                                  .policy = {.endpoint = &rig.endpoint,
                                             .server = server_named("generic"),
                                             .options.translation.may_use_chat = true},
                                  .shared = {.quirks = quirks_new(add_to_log),
                                             .carry = carry_cache_new(65536, 60 * SECOND)},
                                  .headers = &rig.client_headers,
                                  .sink = {&events, NULL},
                                  .outcome = &rig.outcome}};
    return endpoint_parse(&rig.endpoint, S("http://127.0.0.1:9/v1")) != NULL;
}

int rig_tear_down(void **state) {
    (void)state;
    clear();
    headers_free(&rig.client_headers);
    buf_free(&rig.log);
    quirks_free(rig.params.shared.quirks);
    carry_cache_free(rig.params.shared.carry);
    loop_free(rig.transport.loop);
    return 0;
}
