/* An experiment sends requests that use one feature, and judges from the replies whether the
 * feature took effect. Where possible, the prompt is chosen so that neither the prompt alone nor
 * chance could produce the effect. EFFECT_ABSENT means that no model could have given this reply
 * with the feature working. */
#pragma once

#include "migrate/probe/client.h"

enum effect { EFFECT_UNCLEAR, EFFECT_SEEN, EFFECT_ABSENT };

struct evidence {
    /* The answer to the request that uses the feature, or NULL. If that request failed, the other
     * members are ignored. */
    const struct answer *answer;
    enum effect effect;
    const char *detail; /* a constant sentence */
};

/* The client, and the results that later experiments reuse. Any of the answers may be NULL. */
struct experiments {
    struct probe_client *client;
    const struct answer *plain;
    const struct answer *streamed;
    const struct answer *tool_call;
    const struct answer *tool_result;
    bool answers_vary; /* two answers differed at the default temperature */
    bool takes_temperature;
};

typedef struct evidence experiment(struct experiments *e);

/* replies.c */
experiment try_text, try_usage, try_stream, try_stream_usage, try_system_message, try_image,
    try_schema, try_json_mode, try_logprobs;

/* tools.c */
experiment try_named_tool, try_tool_call, try_tool_result, try_carried_reasoning;

/* sampling.c */
experiment try_choices, try_temperature, try_seed, try_penalties, try_logit_bias, try_stop,
    try_token_limit, try_small_token_limit;

#define ASK(e, ...) probe_client_ask((e)->client, (struct question){__VA_ARGS__})

static inline struct evidence seen(const struct answer *answer, const char *detail) {
    return (struct evidence){answer, EFFECT_SEEN, detail};
}

static inline struct evidence absent(const struct answer *answer, const char *detail) {
    return (struct evidence){answer, EFFECT_ABSENT, detail};
}

static inline struct evidence unclear(const struct answer *answer, const char *detail) {
    return (struct evidence){answer, EFFECT_UNCLEAR, detail};
}

static inline struct evidence no_text(const struct answer *answer) {
    return unclear(answer, "The reply had no text.");
}
