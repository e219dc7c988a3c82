/* A completion's top-level members other than `choices`, collected from each choice's response. */
#pragma once

#include "base/buf.h"
#include "translate/reply/summary.h"
#include "json/json.h"

/* `{0}` is empty. */
struct envelope {
    struct buf id;    /* JSON-escaped */
    struct buf model; /* likewise */
    int64_t created;
    bool has_created;
    const char *service_tier;
    struct buf metadata;          /* JSON */
    struct buf input_moderation;  /* results, or an error, as JSON */
    struct buf output_moderation; /* likewise, one for each response */
    struct usage usage;
    size_t usage_count; /* how many responses `usage` sums */
};

/* Reads the id, model and time from a response that has begun, unless they are already known. */
void envelope_read_start(struct envelope *envelope, const json *response);

/* Reads those, and usage, service tier, metadata and moderation, from a finished response. */
void envelope_read_end(struct envelope *envelope, const json *response);

/* Writes the members from `id` to `model`. `model` and `now` are used if the server gave none. */
void envelope_put_identity(const struct envelope *envelope, const char *object, struct slice model,
                           int64_t now, struct buf *out);
void envelope_put_usage(const struct envelope *envelope, struct buf *out);

bool envelope_is_moderated(const struct envelope *envelope);
void envelope_put_moderation(const struct envelope *envelope, struct buf *out);

void envelope_free(struct envelope *envelope);
