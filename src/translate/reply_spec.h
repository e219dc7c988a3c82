/* What the request translator and the reply translator share: above all, what the second must know
 * of the request, which may have been freed by the time the reply comes. */
#pragma once

#include "base/vec.h"
#include "json/json.h"

/* A completion's id is this prefix followed by the upstream's response id, or by a hash of that
 * if it is long and the response is not stored. */
#define COMPLETION_ID_PREFIX "chatcmpl-"

/* This ends the id of a completion that is stored as several responses, one for each choice. The id
 * leads to only one of them. */
#define SEVERAL_RESPONSES_SUFFIX "-one-of-n"

/* A Chat client sees computer use as calls of this function. Its arguments are the members of the
 * computer_call item, except those listed here, which only identify the item. */
#define COMPUTER_FUNCTION "computer"
#define COMPUTER_CALL_IDENTITY ((const char *const[]){"type", "id", "call_id", "status", NULL})

/* A function whose name the upstream reserves is sent with this after its name. */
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
    struct slice model; /* for servers that do not name it */
    size_t extra_choices;
    bool stream;
    bool include_usage;
    bool logprobs;
    bool moderated;
    bool needs_logprobs; /* text without the logprobs that were asked for is an error */
    bool json_format;
    bool enforces_format;  /* text that breaks that format is an error, and not only reported */
    bool format_is_native; /* the server takes a schema as Chat spells it, and does not echo it */
    bool is_strict;
    struct slice schema; /* JSON; empty if there is none */
    bool stored;         /* the upstream keeps the response, so its id must lead back there */
    bool legacy_functions;
    bool client_tools;          /* the request offers tools that the client runs */
    bool server_tools;          /* the request offers tools that the server runs */
    name_set custom_tools;      /* the names of the client's custom tools */
    name_set renamed_functions; /* as the client names them */
    bool lacks_allowance; /* the limit is exact, and would be raised for a model seen to reason */
    int64_t limit_sent;   /* the max_output_tokens that was sent; 0 for none */
    int64_t token_limit;  /* a limit on visible tokens that the proxy enforces; 0 for none */
    struct slice *stops;
    size_t stop_count;
};

static inline void reply_spec_free(struct reply_spec *spec) {
    arena_free(&spec->arena);
    alloc_free(spec->custom_tools.items);
    alloc_free(spec->renamed_functions.items);
    *spec = (struct reply_spec){0};
}
