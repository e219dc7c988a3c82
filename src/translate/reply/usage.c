#include "translate/reply/usage.h"

#include <math.h>

#include "json/write.h"

/* If `usage` has more bytes than this, its non-standard members are left out, since summing them
 * takes quadratic time. */
enum { MAX_USAGE_SIZE = 8192 };

/* The members that this file translates or writes itself. All others are copied from the server. */
static const char *const *const known_names[USAGE_PARTS] = {
    (const char *const[]){"input_tokens", "output_tokens", "total_tokens", "input_tokens_details",
                          "output_tokens_details", "prompt_tokens", "completion_tokens",
                          "prompt_tokens_details", "completion_tokens_details", NULL},
    (const char *const[]){"cached_tokens", "cache_write_tokens", NULL},
    (const char *const[]){"reasoning_tokens", "audio_tokens", "accepted_prediction_tokens",
                          "rejected_prediction_tokens", NULL},
};

/* Chat always has these counts, and some clients require them. They are truly 0, since the proxy
 * never asks Responses for audio output or a prediction. */
#define UNUSED_COUNTS                                                                              \
    ",\"audio_tokens\":0,\"accepted_prediction_tokens\":0,\"rejected_prediction_tokens\":0"

static int64_t read_count(const json *holder, const char *key) {
    int64_t count = json_int(json_get(holder, key), UNKNOWN_TOKENS);
    return count >= 0 && count < MAX_TOKEN_COUNT ? count : UNKNOWN_TOKENS;
}

struct usage usage_of(const json *usage) {
    const json *input_details = json_get(usage, "input_tokens_details");
    return (struct usage){
        .prompt = read_count(usage, "input_tokens"),
        .completion = read_count(usage, "output_tokens"),
        .total = read_count(usage, "total_tokens"),
        .cached = read_count(input_details, "cached_tokens"),
        .cache_write = read_count(input_details, "cache_write_tokens"),
        .reasoning = read_count(json_get(usage, "output_tokens_details"), "reasoning_tokens")};
}

/* Writes the sum of two objects, member by member. A member is left out if it is a rate, is missing
 * from one object, or has different text in the two. */
static void put_summed_members(const json *first, const json *second, struct buf *out) {
    JSON_EACH(a, first) {
        const json *b = json_member(second, json_key(a));
        double sum = json_number(a, NAN) + json_number(b, NAN);
        if (json_kind(a) == JSON_OBJECT && json_kind(b) == JSON_OBJECT) {
            json_put_name(out, json_key(a));
            json_open_object(out, NULL);
            put_summed_members(a, b, out);
            json_close_object(out);
        } else if (isfinite(sum) && !slice_contains(json_key(a), "_per_")) {
            json_put_name(out, json_key(a));
            buf_printf(out, "%.15g", sum);
        } else if (json_kind(a) != JSON_NUMBER && slice_equal(json_raw(a), json_raw(b))) {
            json_put_name(out, json_key(a));
            json_put_compact(out, NULL, a);
        }
    }
}

static void add_extras(struct usage_sum *sum, enum usage_part part, const json *object) {
    struct buf *extras = &sum->extras[part];
    if (json_kind(object) != JSON_OBJECT || json_raw(object).size > MAX_USAGE_SIZE)
        object = NULL;
    if (sum->responses == 0) {
        json_put_members_except(extras, object, known_names[part]);
    } else if (extras->size) {
        struct arena arena = {0};
        struct buf earlier = {0};
        buf_printf(&earlier, "{%.*s}", SLICE_ARGS(buf_slice(extras)));
        buf_clear(extras);
        put_summed_members(json_parse(&arena, buf_slice(&earlier), NULL), object, extras);
        buf_free(&earlier);
        arena_free(&arena);
    }
}

static void add_count(int64_t *sum, int64_t count) {
    *sum = *sum == UNKNOWN_TOKENS || count == UNKNOWN_TOKENS ? UNKNOWN_TOKENS : *sum + count;
}

void usage_add(struct usage_sum *sum, const json *usage) {
    struct usage own = usage_of(usage);
    if (own.prompt == UNKNOWN_TOKENS || own.completion == UNKNOWN_TOKENS)
        return;
    sum->tokens.prompt += own.prompt;
    sum->tokens.completion += own.completion;
    sum->tokens.total += own.total == UNKNOWN_TOKENS ? own.prompt + own.completion : own.total;
    add_count(&sum->tokens.cached, own.cached);
    add_count(&sum->tokens.cache_write, own.cache_write);
    add_count(&sum->tokens.reasoning, own.reasoning);
    add_extras(sum, USAGE_TOP, usage);
    add_extras(sum, USAGE_PROMPT_DETAILS, json_get(usage, "input_tokens_details"));
    add_extras(sum, USAGE_COMPLETION_DETAILS, json_get(usage, "output_tokens_details"));
    sum->responses++;
}

static void put_count(struct buf *out, const char *key, int64_t count) {
    if (count != UNKNOWN_TOKENS)
        json_put_int(out, key, count);
}

static void close_part(const struct usage_sum *sum, enum usage_part part, struct buf *out) {
    if (sum->extras[part].size)
        json_put_raw(out, NULL, buf_slice(&sum->extras[part]));
    json_close_object(out);
}

void usage_put(const struct usage_sum *sum, struct buf *out) {
    const struct usage *tokens = &sum->tokens;
    json_open_object(out, "usage");
    put_count(out, "prompt_tokens", tokens->prompt);
    put_count(out, "completion_tokens", tokens->completion);
    put_count(out, "total_tokens", tokens->total);
    if (tokens->cached != UNKNOWN_TOKENS || tokens->cache_write != UNKNOWN_TOKENS) {
        json_open_object(out, "prompt_tokens_details");
        put_count(out, "cached_tokens", tokens->cached);
        put_count(out, "cache_write_tokens", tokens->cache_write);
        close_part(sum, USAGE_PROMPT_DETAILS, out);
    }
    if (tokens->reasoning != UNKNOWN_TOKENS) {
        json_open_object(out, "completion_tokens_details");
        put_count(out, "reasoning_tokens", tokens->reasoning);
        buf_add_text(out, UNUSED_COUNTS);
        close_part(sum, USAGE_COMPLETION_DETAILS, out);
    }
    close_part(sum, USAGE_TOP, out);
}

void usage_free(struct usage_sum *sum) {
    for (size_t part = 0; part < USAGE_PARTS; part++)
        buf_free(&sum->extras[part]);
}
