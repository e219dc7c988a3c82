/* A completion's top-level members other than `choices`, collected from each choice's response. */
#pragma once

#include "base/buf.h"
#include "translate/reply/usage.h"
#include "translate/reply_spec.h"

/* `{0}` is empty. */
struct envelope {
    struct buf id; /* JSON-escaped */
    struct buf model;
    int64_t created;
    bool has_created;
    const char *service_tier;
    enum { ECHOES_NO_FORMAT, ECHOES_TEXT_FORMAT, ECHOES_JSON_FORMAT } format_echo;
    enum { ECHOES_NO_EFFORT, ECHOES_EFFORT_NONE, ECHOES_SOME_EFFORT } effort_echo;
    struct buf metadata;              /* JSON */
    struct buf input_moderation;      /* the input's moderation result or error, as JSON */
    struct buf output_moderation;     /* the same for each response's output, separated by commas */
    struct buf prompt_filter_results; /* Azure's filter results, as JSON */
    struct usage_sum usage;
};

/* Whether the server has acknowledged the requested JSON format: its response echoes the format, or
 * the server is known to take Chat's own `response_format`. */
static inline bool format_is_acknowledged(const struct reply_spec *spec,
                                          const struct envelope *envelope) {
    return envelope->format_echo == ECHOES_JSON_FORMAT || spec->format_is_native;
}

/* Reads the settings that a response echoes. Also reads the response's id, model and time, unless
 * they are already known. */
void envelope_read_start(struct envelope *envelope, const json *response);

/* Like envelope_read_start(), and also reads the members that only a finished response has. */
void envelope_read_end(struct envelope *envelope, const json *response);

/* Writes `id`, `object`, `created` and `model`. If the server gave no id, a random one is used. A
 * missing model is taken from `spec`, and a missing time from `now`. */
void envelope_put_identity(const struct envelope *envelope, const char *object,
                           const struct reply_spec *spec, int64_t now, struct buf *out);
void envelope_put_usage(const struct envelope *envelope, struct buf *out);

/* Writes Azure's content filter results for the prompt, if there are any. */
void envelope_put_prompt_filter_results(const struct envelope *envelope, struct buf *out);

bool envelope_is_moderated(const struct envelope *envelope);
void envelope_put_moderation(const struct envelope *envelope, struct buf *out);

/* The bytes held by those members whose size depends on what the upstream sends. */
size_t envelope_held(const struct envelope *envelope);

void envelope_free(struct envelope *envelope);
