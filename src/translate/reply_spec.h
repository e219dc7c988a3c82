/* Definitions shared by the request translator and the reply translator. `struct reply_spec` holds
 * all that the reply translator needs to know about the request, which may be freed before the
 * reply arrives. */
#pragma once

#include "base/map.h"
#include "json/json.h"

/* A completion's id is this prefix followed by the upstream's response id. A long response id is
 * replaced by its hash, unless the upstream stores the response. */
#define COMPLETION_ID_PREFIX "chatcmpl-"

/* This suffix marks the id of a completion that the upstream stores as several responses, one for
 * each choice. Only one of those responses can be retrieved with the id. */
#define SEVERAL_RESPONSES_SUFFIX "-one-of-n"

/* A Chat client sees computer use as calls of this function. The function's arguments are the
 * members of the computer_call item, except those in COMPUTER_CALL_IDENTITY, which only identify
 * the item. */
#define COMPUTER_FUNCTION "computer"
#define COMPUTER_CALL_IDENTITY ((const char *const[]){"type", "id", "call_id", "status", NULL})

/* This suffix is added to a function's name if the upstream reserves that name. */
#define RESERVED_NAME_SUFFIX "_function"

enum { MAX_CHOICES = 128, MAX_STOPS = 64, MAX_STOP_LEN = 16384, MIN_OUTPUT_TOKENS = 16 };

/* `{0}` describes a plain request with one choice. It may be moved by assignment. */
struct reply_spec {
    struct arena arena; /* holds the slices and the maps */
    struct slice model; /* used if the reply does not name its model */
    size_t extra_choices;
    bool stream;
    bool include_usage;
    bool logprobs;
    bool moderated;
    bool needs_logprobs; /* text without the logprobs that were asked for is an error */
    bool json_format;
    bool enforces_format;  /* text that breaks the JSON format is an error, not just reported */
    bool format_is_native; /* the server takes Chat's own `response_format`, and does not echo it */
    bool is_strict;
    struct slice schema; /* JSON; empty if there is none */
    bool stored; /* the upstream stores the response, so the response id must not be hashed */
    bool legacy_functions;
    bool client_tools; /* the request offers tools that the client runs */
    bool server_tools; /* the request offers tools that the server runs */
    /* Two sets of names: the client's custom tools, and the functions that were sent with
     * RESERVED_NAME_SUFFIX (listed without the suffix). */
    struct map *custom_tools;
    struct map *renamed_functions;
    /* The token limit has no extra room for reasoning, since the model is not known to reason. */
    bool lacks_allowance;
    int64_t limit_sent;  /* the max_output_tokens that was sent; 0 for none */
    int64_t token_limit; /* a limit on visible tokens that the proxy enforces; 0 for none */
    struct slice *stops;
    size_t stop_count;
};

static inline void reply_spec_free(struct reply_spec *spec) {
    arena_free(&spec->arena);
    *spec = (struct reply_spec){0};
}
