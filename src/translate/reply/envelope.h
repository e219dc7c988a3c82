/* What a completion says besides its choices, gathered from the one or more responses behind it. */
#pragma once

#include "base/buf.h"
#include "translate/reply/summary.h"
#include "json/json.h"

/* `{0}` is the start. */
struct envelope {
    struct buf id;    /* as JSON escapes it */
    struct buf model; /* likewise */
    int64_t created;
    bool has_created;
    const char *service_tier;
    struct buf metadata;          /* JSON */
    struct buf input_moderation;  /* results, or an error, as JSON */
    struct buf output_moderation; /* likewise, one for each response */
    struct usage usage;
    size_t usage_count; /* responses that it sums */
};

/* Takes the id, model and time of a response that has begun, unless they are known. */
void envelope_note_start(struct envelope *envelope, const json *response);

/* Takes all that a finished response adds. */
void envelope_note_end(struct envelope *envelope, const json *response);

/* Writes the members from `id` to `model`. `model` and `now` stand in for what no server said. */
void envelope_put_identity(const struct envelope *envelope, const char *object, struct slice model,
                           int64_t now, struct buf *out);
void envelope_put_usage(const struct envelope *envelope, struct buf *out);

bool envelope_is_moderated(const struct envelope *envelope);
void envelope_put_moderation(const struct envelope *envelope, struct buf *out);

void envelope_free(struct envelope *envelope);
