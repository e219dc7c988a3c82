/* Sends Chat requests through the bridge, one at a time, and waits for each answer. */
#pragma once

#include "bridge/bridge.h"

struct probe_options {
    const struct config *config;
    const char *model;
    const char *own_key; /* sent in place of a client's key; may be NULL */
    size_t max_tokens;   /* for each reply, reasoning included */
};

struct question {
    const char *prompt;   /* the only user message, or NULL to send `messages` */
    const char *messages; /* a JSON array */
    const char *fields;   /* further members of the request, as JSON; may be NULL */
    int max_tokens;       /* 0 for the limit in the probe's options */
};

/* The reply that an application would receive. API keys are redacted from every member except
 * `body`. */
struct answer {
    struct outcome outcome;
    bool ok;
    int status;
    struct slice error;
    bool is_stream;
    const json *body;    /* the reply's JSON, or a stream's chunks merged into one object */
    const json *choices; /* `choices` and `usage` are in the format of compare's results */
    const json *usage;

    /* Of the first choice: */
    struct slice text; /* trimmed */
    struct slice reasoning;
    const json *tool_calls; /* each with its "name" */
    bool hit_limit;
    bool ran_out; /* the reply hit --max-tokens before any text or tool call */
};

struct probe_client;

/* Borrows the options. Returns NULL, with errno set, if descriptors have run out. */
struct probe_client *probe_client_new(const struct probe_options *options);
void probe_client_free(struct probe_client *client);

/* The answer is valid until the client is freed. After a 429, waits and retries a few times. */
const struct answer *probe_client_ask(struct probe_client *client, struct question question);

/* The `data` array from GET /models on the server that `side` names, or NULL. Valid until the
 * client is freed. */
const json *probe_client_models(struct probe_client *client, const struct policy *side);

/* The policy for the model before the migration (ROUTE_CHAT) or after it (ROUTE_RESPONSES).
 * probe_client_ask() always uses the latter, whatever the rule's `chat` share is. */
struct policy probe_policy(const struct probe_options *options, enum route side);

struct probe_spending {
    size_t requests;
    int64_t tokens; /* summed over the replies that reported usage */
};

struct probe_spending probe_client_spending(const struct probe_client *client);

/* Whether the proxy reported `fate` for any of `fields`, a space-separated list. */
bool answer_reports(const struct answer *answer, const char *fields, enum fate fate);
