/* The bridge as a whole, against an upstream that may do anything at any time. The input is a Chat
 * request, an error body, a reply body and a script, separated by NULs. The script's bytes choose
 * the options, and then each step of the upstream and the client. */
#include "bridge/bridge.h"
#include "bridge/quirks.h"
#include "fuzz/fuzz.h"
#include "translate/carry/cache.h"
#include "unit/translate/client.h"

enum { MAX_FUZZED_CHOICES = 3, MAX_TRANSFERS = 200 };

struct transfer {
    const struct transfer_events *events;
    void *context;
    const struct rope *body; /* until it has been sent */
    bool is_post;
    bool is_chat;
    bool is_open;
    int status;
    struct slice rest; /* of the reply's body */
};

static struct run {
    struct transport transport;
    struct slice error_body;
    struct slice reply_body;
    struct slice script;
    struct transfer transfers[MAX_TRANSFERS];
    size_t count;
    size_t choices;
    size_t excuses; /* times that the documented cases let a request which has run be sent again */
    size_t may_have_run;
    bool has_failed; /* a call got no answer, so nothing is known of what it did */
    int status;
    bool is_relayed;
    struct buf output;
    bool has_ended;
} run;

static unsigned choose(unsigned bound) {
    unsigned byte = run.script.size ? (unsigned char)run.script.data[0] : 0;
    run.script = slice_skip(run.script, 1);
    return byte % bound;
}

/* A heartbeat has nothing but a role. */
static bool client_has_output(void) {
    struct slice output = buf_slice(&run.output);
    return slice_contains(output, "\"content\":") || slice_contains(output, "\"reasoning\":") ||
           run.is_relayed;
}

static struct transfer *start(struct transport *transport, const struct transfer_request *request,
                              const struct transfer_events *events, void *context) {
    (void)transport;
    REQUIRE(run.count < MAX_TRANSFERS && !run.has_ended);
    struct transfer *transfer = &run.transfers[run.count++];
    *transfer = (struct transfer){events,
                                  context,
                                  request->body,
                                  .is_post = request->body != NULL,
                                  .is_chat = strstr(request->url, "/chat/") != NULL,
                                  .is_open = true};
    if (!transfer->is_post)
        return transfer;
    run.may_have_run++; /* until it is rejected */
    REQUIRE(!run.has_failed);
    REQUIRE(run.may_have_run <= run.choices * (client_has_output() ? 1 : 1 + run.excuses) ||
            (run.choices > 1 && run.may_have_run <= run.choices * (1 + run.excuses)));
    REQUIRE(!transfer->is_chat || !run.status);
    return transfer;
}

static bool has_sent_body(const struct transfer *transfer) {
    REQUIRE(transfer->is_open);
    return !transfer->body;
}

static void set_paused(struct transfer *transfer, bool paused) {
    (void)paused;
    REQUIRE(transfer->is_open);
}

static void cancel(struct transfer *transfer) {
    REQUIRE(transfer->is_open);
    transfer->is_open = false;
}

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    (void)context, (void)length;
    REQUIRE(!run.status);
    run.status = status;
    run.is_relayed = slice_is(headers_get(headers, "x-chat2responses-route"), "chat");
}

static void on_data(void *context, struct slice bytes) {
    (void)context;
    REQUIRE(run.status && !run.has_ended);
    buf_add(&run.output, bytes);
}

static void on_end(void *context, bool whole) {
    (void)context;
    REQUIRE(run.status && !run.has_ended && (whole || run.is_relayed));
    run.has_ended = true;
}

static void stop_loop(void *loop) {
    loop_stop(loop);
}

static void turn_loop(void) {
    struct task stop = {.run = stop_loop, .context = run.transport.loop};
    loop_yield(run.transport.loop, &stop);
    loop_run(run.transport.loop);
}

static void send_body(struct transfer *transfer, struct arena *arena) {
    struct buf body = {0};
    if (transfer->body)
        rope_flatten(transfer->body, &body);
    REQUIRE(!transfer->body || is_json(arena, keep(arena, &body)));
    transfer->body = NULL;
}

static void answer(struct transfer *transfer) {
    static const int statuses[] = {200, 200, 400, 400, 422, 404, 402, 500, 429};
    transfer->status = statuses[choose(COUNT_OF(statuses))];
    transfer->rest = transfer->status == 200 ? run.reply_body : run.error_body;
    /* Only a gateway's word that it could not convert the request makes a 500 a rejection. */
    if (transfer->is_post && transfer->status != 200)
        run.may_have_run -= transfer->status != 500 ||
                            slice_contains_nocase(run.error_body, "convert") ||
                            slice_contains_nocase(run.error_body, "model");
    transfer->events->head(transfer->context, transfer->status, &(struct headers){0});
}

static void step(struct transfer *transfer, struct arena *arena) {
    unsigned choice = choose(16);
    if (choice != 1 || transfer->status) /* a server may answer before it has read the request */
        send_body(transfer, arena);
    if (choice == 15 || (transfer->status && transfer->rest.size == 0)) {
        struct api_error failure = {.status = 502};
        run.has_failed |= choice == 15 && transfer->is_post && !transfer->status;
        transfer->is_open = false;
        transfer->events->end(transfer->context, choice == 15 ? &failure : NULL);
    } else if (!transfer->status) {
        answer(transfer);
    } else {
        struct slice piece = slice_head(transfer->rest, choice ? (size_t)choice * 20 : SIZE_MAX);
        transfer->rest = slice_skip(transfer->rest, piece.size);
        transfer->events->data(transfer->context, piece);
    }
}

/* One of the open transfers, or NULL. */
static struct transfer *choose_transfer(void) {
    size_t first = choose(MAX_FUZZED_CHOICES);
    for (size_t at = 0; at < run.count; at++)
        if (run.transfers[run.count - 1 - (first + at) % run.count].is_open)
            return &run.transfers[run.count - 1 - (first + at) % run.count];
    return NULL;
}

static struct policy choose_policy(const struct endpoint *endpoint) {
    unsigned server = choose((unsigned)known_server_count + 1);
    struct policy policy = {.endpoint = endpoint,
                            .server = server < known_server_count ? &known_servers[server] : NULL};
    struct request_options *options = &policy.options.translation;
    if (policy.server)
        options->capabilities = server_capabilities(policy.server);
    options->loss = choose(2) ? choose(4) : LOSS_DEFAULT;
    options->may_use_chat = choose(4) != 3 || options->loss == LOSS_CHAT;
    options->renamed = options->reasons_least = choose(2);
    options->reasoning_allowance = options->renamed ? 2000 : 0;
    policy.options.heartbeat = choose(2); /* a nanosecond, so at each turn of the loop */
    policy.options.stop_wait = choose(2);
    return policy;
}

static void play(struct bridge_params params, struct slice text, struct arena *arena) {
    struct buf body = {0};
    struct chat_request request;
    struct api_error error = {0};
    struct outcome outcome = {0};
    buf_add(&body, text);
    bool is_valid = chat_request_parse(&request, &body, &error);
    int64_t choices = json_int(chat_request_get(&request, "n"), 1);
    api_error_free(&error);
    if (!is_valid || choices > MAX_FUZZED_CHOICES) {
        chat_request_free(&request);
        return;
    }
    run = (struct run){run.transport, run.error_body, run.reply_body, run.script,
                       .choices = (size_t)MAX(choices, 1)};
    run.excuses = (size_t)params.policy.options.translation.renamed +
                  (chat_request_get(&request, "response_format") != NULL);
    struct reply_spec spec = {.stream = json_is_true(chat_request_get(&request, "stream")),
                              .extra_choices = run.choices - 1};
    params.outcome = &outcome;
    struct bridge *bridge = bridge_start(&params, &request);
    for (unsigned action;
         !run.has_ended && (action = choose(32)) != 31;) { /* 31: the client leaves */
        struct transfer *transfer = choose_transfer();
        if (transfer && action < 26)
            step(transfer, arena);
        else if (action == 30)
            bridge_pause(bridge, choose(2));
        else
            turn_loop();
    }
    bridge_free(bridge);
    for (size_t at = 0; at < run.count; at++)
        REQUIRE(!run.transfers[at].is_open);
    if (run.has_ended && !run.is_relayed) {
        spec.stream &= run.status == 200;
        const char *fault = client_assemble(&spec, buf_slice(&run.output), &body);
        require(!fault, fault);
    }
    buf_free(&body);
    buf_free(&run.output);
    outcome_free(&outcome);
}

static void fuzz(struct slice input, struct arena *arena) {
    static const struct headers no_headers;
    static const struct sink_events events = {on_head, on_data, on_end};
    struct slice request = slice_take_until(&input, '\0');
    run.transport = (struct transport){.loop = loop_new(),
                                       .start = start,
                                       .has_sent_body = has_sent_body,
                                       .pause = set_paused,
                                       .cancel = cancel,
                                       .abandon = cancel};
    run.error_body = slice_take_until(&input, '\0');
    run.reply_body = slice_take_until(&input, '\0');
    run.script = input;
    struct endpoint endpoint;
    REQUIRE(!endpoint_parse(&endpoint, S("http://upstream.invalid/v1")));
    struct budget memory = {.limit = choose(8) == 7 ? 3000 : SIZE_MAX / 2, .grain = 1};
    struct bridge_params params = {
        .transport = &run.transport,
        .policy = choose_policy(&endpoint),
        .shared = {quirks_new(NULL), &memory, carry_cache_new(4096, 60 * SECOND)},
        .headers = &no_headers,
        .sink = {&events, NULL}};
    for (int round = 0; round < 2; round++) /* the second has what the first has learned */
        play(params, request, arena);
    REQUIRE(memory.used == 0);
    quirks_free(params.shared.quirks);
    carry_cache_free(params.shared.carry);
    loop_free(run.transport.loop);
}
