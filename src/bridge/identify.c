#include "bridge/identify.h"

#include "bridge/quirks.h"
#include "bridge/servers.h"

enum { MAX_BODY_BYTES = 256 * 1024 };

static const int64_t TIMEOUT = 3 * SECOND;
static const int64_t POLL_INTERVAL = 2 * MILLISECOND;

/* After a failed attempt, the wait before the next is BACK_OFF times that attempt's duration. */
static const int64_t BACK_OFF = 20;

struct identification {
    struct outbound *outbound;
    struct quirks *quirks;
    struct transport *transport;
    loop_callback *done;
    void *context;
    struct timer timer;
    enum { WAITING_FOR_ANOTHER, ASKING_VERSION, ASKING_MODELS } step;
    int64_t asked_at;
    struct transfer *transfer;
    int status;
    bool has_version; /* GET /api/version was answered as Ollama does */
    struct buf server_header;
    struct buf body;
};

void identify_from_memory(struct outbound *outbound, struct quirks *quirks, int64_t now) {
    struct capabilities *capabilities = &outbound->options.capabilities;
    outbound->is_server_known =
        outbound->is_server_known ||
        quirks_recall(quirks, outbound->server_key, now, capabilities) ||
        quirks_recall(quirks, outbound->callers_server_key, now, capabilities);
}

bool identify_is_needed(const struct outbound *outbound, const struct translation *translation) {
    if (outbound->is_server_known)
        return false;
    struct capabilities special = capabilities_worth_asking_for();
    return translation->relevant_quirks & special.quirks ||
           request_depends_on(&outbound->request, special);
}

/* Whether the body is like {"version":"0.24.0"}, with no other member. */
static bool is_bare_version(const json *body) {
    struct slice version = json_escaped(json_get(body, "version"));
    uint64_t number = 0;
    return json_count(body) == 1 && slice_to_uint(slice_take_until(&version, '.'), &number) &&
           slice_to_uint(slice_take_until(&version, '.'), &number) && version.size;
}

/* The model's entry in a /models list, or NULL. With `is_tagged`, as for Ollama, the entry's id
 * must have a ":TAG", and `model` may omit the tag ":latest". */
static const json *find_model(const json *list, struct slice model, bool is_tagged) {
    JSON_EACH(entry, json_get(list, "data")) {
        struct slice id = json_escaped(json_get(entry, "id"));
        bool is_same = slice_equal(id, model) ||
                       (is_tagged && slice_take_suffix(&id, ":latest") && slice_equal(id, model));
        if (is_same && (!is_tagged || slice_contains(json_escaped(json_get(entry, "id")), ":")))
            return entry;
    }
    return NULL;
}

static bool is_server(const struct identification *id, const struct known_server *server,
                      const json *body) {
    struct slice model = json_escaped(chat_request_get(&id->outbound->request, "model"));
    if (server->server_header && slice_is(buf_slice(&id->server_header), server->server_header))
        return true;
    if (id->step != ASKING_MODELS)
        return false;
    const json *models = json_get(body, "data"); /* Ollama sends null if it has no model yet */
    if (server->has_api_version) /* other products have /api/version too, so check the models */
        return id->has_version && models &&
               (json_is_empty(models) || find_model(body, model, true));
    return server->models_owner &&
           json_is(json_get(find_model(body, model, false), "owned_by"), server->models_owner);
}

static const struct known_server *recognise(struct identification *id) {
    struct arena arena = {0};
    const json *body = id->status == 200 ? json_parse(&arena, buf_slice(&id->body), NULL) : NULL;
    if (id->step == ASKING_VERSION)
        id->has_version = is_bare_version(body);
    const struct known_server *found = NULL;
    for (size_t at = 0; at < known_server_count && !found; at++)
        found = is_server(id, &known_servers[at], body) ? &known_servers[at] : NULL;
    arena_free(&arena);
    return found;
}

static void finish(struct identification *id) {
    id->outbound->is_server_known = true;
    id->done(id->context);
}

static void conclude(struct identification *id, const struct known_server *server) {
    struct outbound *outbound = id->outbound;
    int64_t now = loop_now(id->transport->loop);
    bool has_failed = !server && (id->status == 0 || id->status == 429 || id->status >= 500);
    /* A failure such as a 401 is remembered only for this caller, since another caller's key may
     * have access. */
    bool is_for_all = server || id->status == 0 || id->status == 200 || id->status == 404;
    struct capabilities found = server ? server_capabilities(server) : (struct capabilities){0};
    if (quirks_learn(id->quirks, is_for_all ? outbound->server_key : outbound->callers_server_key,
                     now, has_failed ? (now - id->asked_at) * BACK_OFF : QUIRKS_LIFETIME, found) &&
        server) {
        struct buf subject = {0};
        buf_printf(&subject, "%s is %s, which", outbound->endpoint.origin, server->name);
        quirks_log(id->quirks, buf_text(&subject), found);
        buf_free(&subject);
    }
    capabilities_add(&outbound->options.capabilities, found);
    finish(id);
}

static void ask(struct identification *id);

static void on_end(void *context, const struct api_error *failure) {
    (void)failure;
    struct identification *id = context;
    id->transfer = NULL;
    const struct known_server *server = recognise(id);
    if (server || id->step == ASKING_MODELS || id->status == 0) {
        conclude(id, server);
    } else {
        id->step = ASKING_MODELS;
        ask(id);
    }
}

static void on_head(void *context, int status, const struct headers *headers) {
    struct identification *id = context;
    id->status = status;
    buf_set(&id->server_header, headers_get(headers, "server"));
}

static void on_data(void *context, struct slice bytes) {
    struct identification *id = context;
    buf_add(&id->body, bytes);
    if (id->body.size > MAX_BODY_BYTES) {
        id->transport->cancel(id->transfer);
        on_end(id, NULL);
    }
}

static void ask(struct identification *id) {
    static const struct transfer_events events = {.head = on_head, .data = on_data, .end = on_end};
    const struct outbound *outbound = id->outbound;
    struct buf url = {0};
    struct headers headers = {0};
    struct slice root = slice_of(outbound->endpoint.path);
    if (id->step == ASKING_VERSION && slice_take_suffix(&root, "/v1")) {
        buf_printf(&url, "%s%.*s/api/version", outbound->endpoint.origin, SLICE_ARGS(root));
    } else { /* only /models gets the credential, since /api/version is outside the base URL */
        id->step = ASKING_MODELS;
        endpoint_url(&outbound->endpoint, S("/models"), S(""), S(""), &url);
        HEADERS_EACH(header, &outbound->headers)
            if (may_name_credential(header.name) || slice_is_nocase(header.name, "via"))
                headers_append(&headers, header);
    }
    headers_add(&headers, S("User-Agent"),
                S("chat2responses/" C2R_VERSION " (server identification)"));
    id->status = 0;
    buf_clear(&id->body);
    id->transfer = id->transport->start(
        id->transport,
        &(struct transfer_request){.method = "GET", .url = buf_text(&url), .headers = &headers},
        &events, id);
    headers_free(&headers);
    buf_free(&url);
}

static void on_timer(void *context) {
    struct identification *id = context;
    struct loop *loop = id->transport->loop;
    int64_t now = loop_now(loop);
    if (id->step != WAITING_FOR_ANOTHER) {
        id->status = 0;
        conclude(id, recognise(id));
        return;
    }
    identify_from_memory(id->outbound, id->quirks, now);
    bool is_known = id->outbound->is_server_known;
    if (!is_known && quirks_reserve(id->quirks, id->outbound->server_key, now, TIMEOUT)) {
        id->step = ASKING_VERSION;
        id->asked_at = now;
        timer_set(loop, &id->timer, now + TIMEOUT);
        ask(id);
    } else if (!is_known && now < id->asked_at + TIMEOUT) {
        /* Poll, since the request that is asking may be on any thread. */
        timer_set(loop, &id->timer, now + POLL_INTERVAL);
    } else {
        finish(id);
    }
}

struct identification *identify_start(struct outbound *outbound, struct quirks *quirks,
                                      struct transport *transport, loop_callback *done,
                                      void *context) {
    struct identification *id = NEW(struct identification);
    *id = (struct identification){outbound,
                                  quirks,
                                  transport,
                                  done,
                                  context,
                                  .timer = {.run = on_timer, .context = id},
                                  .asked_at = loop_now(transport->loop)};
    timer_set(transport->loop, &id->timer, id->asked_at);
    return id;
}

void identify_free(struct identification *id) {
    if (!id)
        return;
    if (id->step != WAITING_FOR_ANOTHER)
        quirks_release(id->quirks, id->outbound->server_key);
    if (id->transfer)
        id->transport->cancel(id->transfer);
    timer_cancel(id->transport->loop, &id->timer);
    buf_free(&id->server_header);
    buf_free(&id->body);
    alloc_free(id);
}
