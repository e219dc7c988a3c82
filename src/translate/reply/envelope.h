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
    struct buf input_moderation;      /* results, or an error, as JSON */
    struct buf output_moderation;     /* likewise, one for each response */
    struct buf prompt_filter_results; /* Azure's filter results, as JSON */
    struct usage_sum usage;
};

/* Whether the server has acknowledged the requested JSON format, by echoing it or by taking it
 * natively. */
static inline bool format_is_acknowledged(const struct reply_spec *spec,
                                          const struct envelope *envelope) {
    return envelope->format_echo == ECHOES_JSON_FORMAT || spec->format_is_native;
}

/* Reads the settings that a response echoes, and the response's id, model and time unless already
 * known. */
void envelope_read_start(struct envelope *envelope, const json *response);

/* Like envelope_read_start(), and also reads the members that only a finished response has. */
void envelope_read_end(struct envelope *envelope, const json *response);

/* Writes `id`, `object`, `created` and `model`. If the server left one out, the id is random and
 * the others come from `spec` and `now`. */
void envelope_put_identity(const struct envelope *envelope, const char *object,
                           const struct reply_spec *spec, int64_t now, struct buf *out);
void envelope_put_usage(const struct envelope *envelope, struct buf *out);

/* Writes nothing if there are no such results. */
void envelope_put_prompt_filter_results(const struct envelope *envelope, struct buf *out);

bool envelope_is_moderated(const struct envelope *envelope);
void envelope_put_moderation(const struct envelope *envelope, struct buf *out);

/* The memory of the members that the upstream can make large, in bytes. */
size_t envelope_held(const struct envelope *envelope);

void envelope_free(struct envelope *envelope);
