/* Definitions shared by the request translator and the reply translator. `struct reply_spec` holds
 * all that the reply translator needs to know about the request, which may be freed before the
 * reply arrives. */
#pragma once

#include "base/vec.h"
#include "json/json.h"

/* A completion's id is this prefix followed by the upstream's response id. A long response id is
 * hashed, unless the response is stored. */
#define COMPLETION_ID_PREFIX "chatcmpl-"

/* This suffix marks the id of a completion that is stored as several responses, one for each
 * choice. The id leads to only one of those responses. */
#define SEVERAL_RESPONSES_SUFFIX "-one-of-n"

/* A Chat client sees computer use as calls of this function. The function's arguments are the
 * members of the computer_call item, except those in COMPUTER_CALL_IDENTITY, which only identify
 * the item. */
#define COMPUTER_FUNCTION "computer"
#define COMPUTER_CALL_IDENTITY ((const char *const[]){"type", "id", "call_id", "status", NULL})

/* This suffix is added to a function's name if the upstream reserves that name. */
#define RESERVED_NAME_SUFFIX "_function"

enum { MAX_CHOICES = 128, MAX_STOPS = 64, MAX_STOP_LEN = 16384, MIN_OUTPUT_TOKENS = 16 };

/* A set of names. Push them all and sort once before the first lookup. */
typedef VEC(struct slice) name_set;

static inline int name_set_compare(const void *first, const void *second) {
    return slice_order(*(const struct slice *)first, *(const struct slice *)second);
}

static inline void name_set_sort(name_set *set) {
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, name_set_compare);
}

static inline bool name_set_has(const name_set *set, struct slice name) {
    return set->count && bsearch(&name, set->items, set->count, sizeof name, name_set_compare);
}

/* `{0}` describes a plain request with one choice. It may be moved by assignment. */
struct reply_spec {
    struct arena arena; /* holds the slices */
    struct slice model; /* used if the reply does not name its model */
    size_t extra_choices;
    bool stream;
    bool include_usage;
    bool logprobs;
    bool moderated;
    bool needs_logprobs; /* text without the logprobs that were asked for is an error */
    bool json_format;
    bool enforces_format;  /* text that breaks the JSON format is an error, not just reported */
    bool format_is_native; /* the server takes a schema as Chat spells it, and does not echo it */
    bool is_strict;
    struct slice schema; /* JSON; empty if there is none */
    bool stored; /* the upstream stores the response, so the completion's id must lead to it */
    bool legacy_functions;
    bool client_tools;     /* the request offers tools that the client runs */
    bool server_tools;     /* the request offers tools that the server runs */
    name_set custom_tools; /* the names of the client's custom tools */
    /* Functions sent with RESERVED_NAME_SUFFIX, by the client's names. */
    name_set renamed_functions;
    /* The token limit was not raised for reasoning, but would be for a model known to reason. */
    bool lacks_allowance;
    int64_t limit_sent;  /* the max_output_tokens that was sent; 0 for none */
    int64_t token_limit; /* a limit on visible tokens that the proxy enforces; 0 for none */
    struct slice *stops;
    size_t stop_count;
};

static inline void reply_spec_free(struct reply_spec *spec) {
    arena_free(&spec->arena);
    alloc_free(spec->custom_tools.items);
    alloc_free(spec->renamed_functions.items);
    *spec = (struct reply_spec){0};
}
