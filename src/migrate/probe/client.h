/* Sends Chat requests through the bridge, one at a time, and waits for each answer. */
#pragma once

#include "bridge/bridge.h"

struct probe_options {
    const struct config *config;
    const char *model;
    const char *own_key; /* used where the proxy would forward a client's key; may be NULL */
    size_t max_tokens;   /* for each reply, reasoning included */
};

struct question {
    const char *prompt;   /* the only user message, or NULL to send `messages` */
    const char *messages; /* a JSON array */
    const char *fields;   /* further members of the request, as JSON; may be NULL */
    int max_tokens;       /* 0 for the limit in the probe's options */
};

/* What an application would receive. Keys are redacted from all but `body`. */
struct answer {
    struct outcome outcome;
    bool ok;
    int status;
    struct slice error;
    bool is_stream;
    const json *body;    /* as it came, or joined from a stream */
    const json *choices; /* this and `usage` are in the form of compare's results */
    const json *usage;

    /* Of the first choice: */
    struct slice text; /* trimmed */
    struct slice reasoning;
    const json *tool_calls; /* each with its "name" */
    bool hit_limit;
    bool ran_out; /* the options' limit was reached before any answer */
};

struct probe_client;

/* Borrows the options. Returns NULL, with errno set, if descriptors have run out. */
struct probe_client *probe_client_new(const struct probe_options *options);
void probe_client_free(struct probe_client *client);

/* The answer lasts as long as the client. A rate limit is waited out a few times. */
const struct answer *probe_client_ask(struct probe_client *client, struct question question);

/* The array of models that a side's server lists, or NULL. It lasts as long as the client. */
const json *probe_client_models(struct probe_client *client, const struct policy *side);

/* The policy of the model's old side (ROUTE_CHAT) or new side (ROUTE_RESPONSES). Questions go to
 * the new side, whatever share a rule keeps on the old one. */
struct policy probe_policy(const struct probe_options *options, enum route side);

struct probe_spending {
    size_t requests;
    int64_t tokens; /* of the replies that gave their usage */
};

struct probe_spending probe_client_spending(const struct probe_client *client);

/* Whether the proxy reported that fate for one of the fields, which are separated by spaces. */
bool answer_reports(const struct answer *answer, const char *fields, enum fate fate);
