#include "bridge/outbound.h"

#include "base/utf8.h"
#include "bridge/quirks.h"
#include "translate/reply/upstream_error.h"

enum { MAX_QUOTE_LEN = 300 };

static const json *reasoning_effort(const struct chat_request *request) {
    const json *effort = chat_request_get(request, "reasoning_effort");
    if (!json_is_set(effort))
        effort = json_get(chat_request_get(request, "reasoning"), "effort");
    if (!json_is_set(effort))
        effort = json_get(request->additions, "reasoning_effort");
    if (!json_is_set(effort))
        effort = json_get(json_get(request->additions, "reasoning"), "effort");
    return json_is_set(effort) ? effort : NULL;
}

/* A credential counts only if the client sent it. The proxy's own key is the same for all callers,
 * and may be rotated. */
static bool identifies_caller(const struct outbound *outbound, struct slice header) {
    return (outbound->has_clients_credential && names_credential(header)) ||
           slice_is_nocase(header, "openai-organization") ||
           slice_is_nocase(header, "openai-project") || slice_contains_nocase(header, "account");
}

static void set_keys(struct outbound *outbound, const struct quirks *quirks) {
    uint64_t key = quirks_key(quirks, 0, slice_of(outbound->endpoint.origin));
    key = outbound->upstream_key = quirks_key(quirks, key, slice_of(outbound->endpoint.path));
    outbound->server_key = quirks_key(quirks, key, chat_request_model(&outbound->request));
    HEADERS_EACH(header, &outbound->headers)
        if (identifies_caller(outbound, header.name)) /* a sum, since the headers' order may vary */
            key += quirks_key(quirks, 0, header.value);
    key = quirks_key(quirks, key, buf_slice(&outbound->caller));
    key = outbound->callers_server_key =
        quirks_key(quirks, key, chat_request_model(&outbound->request));
    /* A model may take a field at one reasoning effort and not at another. */
    const json *effort = reasoning_effort(&outbound->request);
    outbound->model_key = quirks_key(
        quirks, key, !effort && outbound->options.reasons_least ? S("least") : json_raw(effort));
}

bool outbound_asks_for_effort(const struct outbound *outbound) {
    const json *effort = reasoning_effort(&outbound->request);
    return effort && !json_is(effort, "none");
}

struct outbound *outbound_new(const struct bridge_params *params, struct chat_request *request) {
    struct outbound *outbound = alloc_bytes(sizeof *outbound);
    *outbound = (struct outbound){.request = *request,
                                  .endpoint = *params->policy.endpoint,
                                  .options = params->policy.options.translation,
                                  .is_server_known = params->policy.server != NULL};
    if (outbound->options.renamed && params->policy.rule)
        outbound->renaming_rule = slice_dup(slice_of(params->policy.rule->pattern));
    *request = (struct chat_request){0};
    if (*outbound->endpoint.deployment)
        chat_request_set_model(&outbound->request, slice_of(outbound->endpoint.deployment));
    buf_add(&outbound->query, params->query);
    buf_add(&outbound->caller, params->caller);
    outbound->has_clients_credential = params->policy.credential == CREDENTIAL_CLIENTS;
    headers_copy(&outbound->headers, params->headers);
    headers_set(&outbound->headers, "Content-Type", S("application/json"));
    set_keys(outbound, params->shared.quirks);
    return outbound;
}

size_t outbound_size(const struct outbound *outbound) {
    return outbound->request.body.size + outbound->request.arena.held;
}

static int compare_slices(const void *a, const void *b) {
    return slice_order(*(const struct slice *)a, *(const struct slice *)b);
}

void outbound_write_scope(const struct outbound *outbound, struct buf *out) {
    VEC(struct slice) parts = {0};
    HEADERS_EACH(header, &outbound->headers)
        if (identifies_caller(outbound, header.name))
            VEC_PUSH(&parts, header.value);
    if (parts.count) /* a load balancer may reorder headers */
        qsort(parts.items, parts.count, sizeof *parts.items, compare_slices);
    VEC_PUSH(&parts, buf_slice(&outbound->caller));
    VEC_PUSH(&parts, buf_slice(&outbound->query));
    VEC_PUSH(&parts, slice_of(outbound->endpoint.origin));
    VEC_PUSH(&parts, slice_of(outbound->endpoint.path));
    VEC_EACH(part, &parts) {
        buf_add(out, *part);
        buf_add_char(out, '\n');
    }
    alloc_free(parts.items);
}

struct remedy outbound_take_rejection(struct outbound *outbound, const struct translation *sent,
                                      const struct upstream_call *call) {
    upstream_error_from_http(call->status, buf_slice(&call->error_body), &outbound->error);
    struct remedy remedy =
        remedy_for(call->status, &outbound->error,
                   (struct attempt){&outbound->request, &outbound->options, sent});
    translation_rename_param(sent, &outbound->error.param);
    headers_copy(&outbound->error_headers, &call->error_headers);
    return remedy;
}

void outbound_explain_renaming(struct outbound *outbound, struct api_error *error) {
    if (!outbound->renaming_rule)
        return;
    struct slice field = buf_slice(&error->param);
    if (!slice_ends_with(buf_slice(&error->message), "."))
        buf_add_char(&error->message, '.');
    buf_printf(&error->message,
               " The proxy's rule [model %s] renames the model to '%.*s'. In that rule, ",
               outbound->renaming_rule, SLICE_ARGS(chat_request_model(&outbound->request)));
    if (chat_request_member(&outbound->request, field) && !slice_is(field, "model") &&
        !slice_is(field, "messages"))
        buf_printf(&error->message, "`drop = %.*s` leaves this field out, and ", SLICE_ARGS(field));
    buf_add_text(&error->message, "`chat = all` goes back to the old model.");
}

void outbound_explain_chat_rejection(struct outbound *outbound, const struct api_error *rejection) {
    buf_printf(&outbound->error.message,
               " The upstream's Chat endpoint did not take the request either (HTTP %d: %.*s).",
               rejection->status,
               SLICE_ARGS(utf8_head(buf_slice(&rejection->message), MAX_QUOTE_LEN)));
    if (slice_is(buf_slice(&outbound->error.code), "unsupported_parameter"))
        buf_add_text(&outbound->error.message, " Remove the field, or have the proxy leave it out "
                                               "with --on-loss drop or a rule's `drop`.");
}

void outbound_report_chat_route(const struct outbound *outbound, const struct translation *sent,
                                struct outcome *outcome) {
    const struct chat_request *request = &outbound->request;
    changes report = {0};
    changes_merge(&report, &sent->changes);
    VEC_EACH(change, &outcome->changes)
        if (change->fate == FATE_REFUSED)
            changes_note(&report, slice_of(change->field), FATE_CHAT);
    struct slice param = buf_slice(&outbound->error.param);
    param = slice_take_until(&param, '[');
    param = slice_take_until(&param, '.');
    bool is_blamed =
        outcome->chat_cause == CHAT_CAUSE_REJECTED || outcome->chat_cause == CHAT_CAUSE_IGNORED;
    if (is_blamed && chat_request_member(request, param) &&
        !(field_set_of(param) & outbound->options.capabilities.dropped))
        changes_note(&report, param, FATE_CHAT);
    changes_note(&report, S("route"), FATE_CHAT);
    changes_free(&outcome->changes);
    outcome->changes = report;
}

static bool client_streams(const struct outbound *outbound) {
    return json_is_true(chat_request_get(&outbound->request, "stream"));
}

static struct transfer_request post(struct outbound *outbound, struct slice path,
                                    const struct rope *body, bool streams, bool is_only_call) {
    /* With the same Idempotency-Key, the upstream would repeat its first answer for every call. */
    if (!is_only_call)
        headers_remove(&outbound->headers, "Idempotency-Key");
    buf_clear(&outbound->url);
    endpoint_url(&outbound->endpoint, path, buf_slice(&outbound->query),
                 chat_request_model(&outbound->request), &outbound->url);
    return (struct transfer_request){.method = "POST",
                                     .url = buf_text(&outbound->url),
                                     .headers = &outbound->headers,
                                     .body = body,
                                     .long_lived = streams};
}

struct transfer_request outbound_to_responses(struct outbound *outbound,
                                              const struct translation *translation,
                                              bool is_only_call) {
    if (translation->streams != client_streams(outbound))
        headers_remove(&outbound->headers, "Accept");
    return post(outbound, S("/responses"), &translation->body, translation->streams, is_only_call);
}

struct transfer_request outbound_to_chat(struct outbound *outbound,
                                         const struct translation *translation, bool is_only_call) {
    return post(outbound, S("/chat/completions"), &translation->body, client_streams(outbound),
                is_only_call);
}

void outbound_free(struct outbound *outbound) {
    chat_request_free(&outbound->request);
    buf_free(&outbound->query);
    buf_free(&outbound->caller);
    headers_free(&outbound->headers);
    api_error_free(&outbound->error);
    headers_free(&outbound->error_headers);
    alloc_free(outbound->renaming_rule);
    buf_free(&outbound->url);
    alloc_free(outbound);
}
