#include "migrate/probe/client.h"

#include "bridge/collector.h"
#include "bridge/quirks.h"
#include "migrate/compare/call.h"
#include "translate/carry/cache.h"
#include "json/write.h"

enum { BAD_REQUEST = 400, TOO_MANY_REQUESTS = 429 };

static const int64_t MAX_WAIT = 60 * SECOND; /* the longest Retry-After that is honoured */
static const int64_t MODELS_TIMEOUT = 10 * SECOND;

struct probe_client {
    const struct probe_options *options;
    struct loop *loop;
    struct transport *transport;
    struct bridge_shared shared;
    const char *limit_field;
    struct secrets secrets;
    struct arena arena; /* holds the answers */
    VEC(struct answer *) answers;
    struct pace pace;
    struct call call;
};

static void stop_loop(void *loop) {
    loop_stop(loop);
}

struct probe_client *probe_client_new(const struct probe_options *options) {
    struct loop *loop = loop_new();
    if (!loop)
        return NULL;
    const struct config *config = options->config;
    struct pool_options pool = policy_pool_options(config);
    struct probe_client *client = NEW(struct probe_client);
    client->options = options;
    client->limit_field = "max_tokens";
    client->loop = loop;
    client->call = (struct call){.pace = &client->pace, .ended = stop_loop, .context = loop};
    client->transport = pool_new(loop, &pool);
    client->shared.quirks = quirks_new(NULL);
    if (config->carry_memory)
        client->shared.carry = carry_cache_new(config->carry_memory, config->carry_age);
    return client;
}

void probe_client_free(struct probe_client *client) {
    VEC_EACH(answer, &client->answers)
        outcome_free(&(*answer)->outcome);
    alloc_free(client->answers.items);
    if (client->shared.carry)
        carry_cache_free(client->shared.carry);
    quirks_free(client->shared.quirks);
    pool_free(client->transport);
    loop_free(client->loop);
    secrets_free(&client->secrets);
    arena_free(&client->arena);
    alloc_free(client);
}

static void make_request(const struct probe_options *options, struct question question,
                         const char *limit_field, struct chat_request *request) {
    struct buf body = {0};
    json_open_object(&body, NULL);
    json_put_text(&body, "model", options->model);
    if (question.prompt) {
        json_put_raw(&body, "messages", S("[{\"role\":\"user\""));
        json_put_text(&body, "content", question.prompt);
        buf_add_text(&body, "}]");
    } else {
        json_put_raw(&body, "messages", slice_of(question.messages));
    }
    json_put_int(&body, limit_field,
                 question.max_tokens ? question.max_tokens : (int64_t)options->max_tokens);
    if (question.fields)
        json_put_raw(&body, NULL, slice_of(question.fields));
    json_close_object(&body);
    struct api_error error = {0};
    chat_request_parse(request, &body, &error); /* cannot fail: the JSON is our own */
    api_error_free(&error);
}

static struct policy apply_policy(const struct probe_options *options, struct chat_request *request,
                                  enum route side) {
    struct policy policy = policy_apply_to(options->config, request, side);
    if (policy.credential == CREDENTIAL_CLIENTS && options->own_key) {
        policy.credential = CREDENTIAL_HELD;
        policy.key = options->own_key;
    }
    policy.options.heartbeat = 0;
    return policy;
}

struct policy probe_policy(const struct probe_options *options, enum route side) {
    struct chat_request request;
    make_request(options, (struct question){.prompt = ""}, "max_tokens", &request);
    struct policy policy = apply_policy(options, &request, side);
    chat_request_free(&request);
    return policy;
}

static void attempt(struct probe_client *client, struct question question) {
    call_clear(&client->call);
    struct chat_request request;
    make_request(client->options, question, client->limit_field, &request);
    struct headers headers = {0};
    struct bridge_params params = {.transport = client->transport,
                                   .policy =
                                       apply_policy(client->options, &request, ROUTE_RESPONSES),
                                   .shared = client->shared,
                                   .headers = &headers};
    policy_add_headers(&params.policy, &(struct headers){0}, &headers);
    secrets_add_headers(&client->secrets, &headers);
    secrets_add_query(&client->secrets, slice_of(params.policy.endpoint->query));
    call_attempt(&client->call, params, &request);
    loop_run(client->loop);
    headers_free(&headers);
}

/* Returns at `deadline`, or sooner if an event stops the loop. */
static void run_loop_until(struct probe_client *client, int64_t deadline) {
    struct timer timer = {.run = stop_loop, .context = client->loop};
    timer_set(client->loop, &timer, deadline);
    loop_run(client->loop);
    timer_cancel(client->loop, &timer);
}

/* Waits until the call may be retried, and returns true. Returns false at once if the reply is not
 * a rate limit, or if waiting would not help. */
static bool wait_out_rate_limit(struct probe_client *client) {
    const struct sample *sample = &client->call.sample;
    bool may_pass =
        sample->completion.status == TOO_MANY_REQUESTS && sample->retry_after <= MAX_WAIT;
    int64_t due = may_pass ? call_retry_at(&client->call, 0) : 0;
    if (due)
        run_loop_until(client, due);
    return due != 0;
}

static const json *parse_copy(struct arena *arena, struct slice text) {
    return json_parse(arena, arena_copy(arena, text), NULL);
}

static void read_answer(struct probe_client *client, struct answer *answer) {
    struct arena *arena = &client->arena;
    struct buf text = {0};
    call_finish(&client->call, &client->secrets, &text);
    const json *reply = parse_copy(arena, buf_slice(&text));
    buf_free(&text);
    answer->ok = json_is_true(json_get(reply, "ok"));
    answer->status = client->call.sample.completion.status;
    answer->is_stream = json_is_true(json_get(reply, "stream"));
    answer->error = json_text(arena, json_get(json_get(reply, "error"), "message"));
    if (!answer->ok)
        return;
    answer->body = parse_copy(arena, json_raw(client->call.sample.root));
    answer->choices = json_get(reply, "choices");
    answer->usage = json_get(reply, "usage");
    const json *choice = json_first(answer->choices);
    answer->text = slice_trim(json_text(arena, json_get(choice, "content")));
    answer->reasoning = json_text(arena, json_get(choice, "reasoning"));
    answer->tool_calls = json_get(choice, "tool_calls");
    answer->hit_limit = json_is(json_get(choice, "finish_reason"), "length");
}

/* Switches to max_completion_tokens if the server's error asks for that field, as OpenAI's does for
 * reasoning models. The probe starts with max_tokens, because some Chat endpoints ignore
 * max_completion_tokens and generate without end. */
static bool switch_limit_field(struct probe_client *client) {
    static const char newer[] = "max_completion_tokens";
    const struct completion *reply = &client->call.sample.completion;
    if (client->limit_field == newer || reply->status != BAD_REQUEST ||
        !slice_contains_nocase(buf_slice(&reply->error.message), newer))
        return false;
    client->limit_field = newer;
    return true;
}

/* A server that has crashed on a request may close the connection unannounced. Reusing that
 * connection would make the next feature seem to fail. */
static void drop_connections(struct probe_client *client) {
    struct pool_options pool = policy_pool_options(client->options->config);
    pool_free(client->transport);
    client->transport = pool_new(client->loop, &pool);
}

const struct answer *probe_client_ask(struct probe_client *client, struct question question) {
    struct answer *answer = arena_alloc(&client->arena, sizeof *answer);
    *answer = (struct answer){0};
    VEC_PUSH(&client->answers, answer);
    do
        attempt(client, question);
    while (switch_limit_field(client) || wait_out_rate_limit(client));
    read_answer(client, answer);
    answer->outcome = client->call.outcome; /* ownership moves to the answer */
    client->call.outcome = (struct outcome){0};
    call_clear(&client->call);
    if (answer->status / 100 == 5)
        drop_connections(client);
    answer->ran_out = !question.max_tokens && answer->hit_limit && !answer->text.size &&
                      !json_first(answer->tool_calls);
    return answer;
}

const json *probe_client_models(struct probe_client *client, const struct policy *side) {
    struct buf url = {0};
    endpoint_url(side->endpoint, S("/models"), S(""), S(""), &url);
    struct headers headers = {0};
    policy_add_headers(side, &(struct headers){0}, &headers);
    headers_add(&headers, S("User-Agent"),
                S("chat2responses/" C2R_VERSION " (server identification)"));
    struct outcome outcome = {0};
    struct relay relay = {client->transport, .outcome = &outcome};
    struct collector reply = {&relay, side->options.max_reply, .done = stop_loop,
                              .context = client->loop};
    relay.sink = collector_sink(&reply);
    relay_start(&relay, &(struct transfer_request){
                            .method = "GET", .url = buf_text(&url), .headers = &headers});
    run_loop_until(client, clock_now() + MODELS_TIMEOUT);
    relay_cancel(&relay);
    const json *models = json_get(parse_copy(&client->arena, buf_slice(&reply.body)), "data");
    collector_free(&reply);
    outcome_free(&outcome);
    headers_free(&headers);
    buf_free(&url);
    return models;
}

struct probe_spending probe_client_spending(const struct probe_client *client) {
    struct probe_spending spending = {.requests = client->answers.count};
    VEC_EACH(answer, &client->answers) {
        const json *usage = (*answer)->usage;
        spending.tokens += MIN(json_int(json_get(usage, "prompt"), 0), INT32_MAX) +
                           MIN(json_int(json_get(usage, "completion"), 0), INT32_MAX);
    }
    return spending;
}

bool answer_reports(const struct answer *answer, const char *fields, enum fate fate) {
    for (struct slice rest = slice_of(fields); rest.size;) {
        struct slice field = slice_take_until(&rest, ' ');
        VEC_EACH(change, &answer->outcome.changes)
            if (change->fate == fate && slice_is(field, change->field))
                return true;
    }
    return false;
}
