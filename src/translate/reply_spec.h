/* What a reply's translation must know of its request, which may be long gone by then. */
#pragma once

#include "base/arena.h"
#include "translate/names.h"

enum { MAX_CHOICES = 128, MAX_STOPS = 4, MAX_STOP_LEN = 16384, MIN_OUTPUT_TOKENS = 16 };

/* `{0}` describes a plain request with one choice. It may be moved by assignment. */
struct reply_spec {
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
    struct slice stops[MAX_STOPS];
    size_t stop_count;
};

static inline void reply_spec_free(struct reply_spec *spec) {
    arena_free(&spec->arena);
    alloc_free(spec->customs.items);
    *spec = (struct reply_spec){0};
}
