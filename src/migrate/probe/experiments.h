/* An experiment asks for one feature and says what the replies show of it. Where possible, its
 * prompt is such that a model would not show the effect just by following it, or by chance. It
 * calls an effect absent only if no model could have given that reply with the feature in force. */
#pragma once

#include "migrate/probe/client.h"

enum effect { EFFECT_UNCLEAR, EFFECT_SEEN, EFFECT_ABSENT };

struct evidence {
    /* The answer to the request that has the feature, or NULL. If it is a failure, the other
     * members are ignored. */
    const struct answer *answer;
    enum effect effect;
    const char *detail; /* a constant sentence */
};

/* The client, and what earlier experiments leave for later ones. An answer may be NULL. */
struct experiments {
    struct probe_client *client;
    const struct answer *plain;
    const struct answer *streamed;
    const struct answer *tool_call;
    const struct answer *tool_result;
    bool answers_vary; /* at the default temperature */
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
