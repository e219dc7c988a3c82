/* What a reply's translation must know of its request, which may be long gone by then. */
#pragma once

#include "base/arena.h"
#include "translate/names.h"

enum { MOST_CHOICES = 128, MOST_STOPS = 4, LONGEST_STOP = 16384, LEAST_OUTPUT_TOKENS = 16 };

/* `{0}` describes a plain request with one choice. It may be moved by assignment. */
struct reply_rules {
    struct arena arena; /* holds the slices */
    struct slice model; /* for servers that do not name it */
    size_t extra_choices;
    bool stream;
    bool include_usage;
    bool logprobs;
    bool moderated;
    bool json_format;
    bool legacy_functions;
    bool client_tools;  /* the request offers tools that the client runs */
    bool server_tools;  /* the request offers tools that the server runs */
    name_set customs;   /* the names of the client's custom tools */
    int64_t limit_sent; /* max_output_tokens; 0 for none */
    int64_t cap;        /* a token limit too low for the upstream; 0 for none */
    struct slice stops[MOST_STOPS];
    size_t stop_count;
};

static inline void reply_rules_free(struct reply_rules *rules) {
    arena_free(&rules->arena);
    alloc_free(rules->customs.items);
    *rules = (struct reply_rules){0};
}
