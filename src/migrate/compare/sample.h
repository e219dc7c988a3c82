/* Converts a Chat reply, plain or streamed, to the format of a reply in results.jsonl. No I/O. */
#pragma once

#include "bridge/outcome.h"
#include "migrate/compare/completion.h"
#include "migrate/compare/secrets.h"

/* Start with `{.started_at = …}`, call sample_head(), feed the body to `completion`, and call
 * sample_end(). Times are clock_now() readings. */
struct sample {
    int64_t started_at;
    int64_t first_output_at;
    int64_t ended_at;
    int64_t retry_after; /* the wait that the Retry-After headers ask for; 0 if there is none */
    bool is_recorded;
    unsigned rate_limited; /* attempts at this reply that met a 429 */
    enum route route;
    enum chat_cause chat_cause;
    int rejection_status; /* the Responses endpoint's status before a fallback to Chat; or 0 */
    struct buf rejection;
    struct buf changes;
    struct completion completion; /* with the HTTP status, and any failure */
    struct arena arena;
    const json *root; /* the parsed reply, set by sample_end(); NULL after most failures */
};

void sample_head(struct sample *sample, int status, const struct headers *headers);
void sample_end(struct sample *sample, bool whole, int64_t now);

static inline bool sample_has_failed(const struct sample *sample) {
    return sample->completion.error.status != 0;
}

/* Records the route that answered, when its output began, and the changes to the request. */
void sample_note_outcome(struct sample *sample, const struct outcome *outcome);

/* Whether the reply failed in a way that a retry might cure. */
bool sample_is_transient(const struct sample *sample);

/* Appends the reply as a JSON object. */
void sample_write(const struct sample *sample, unsigned attempts, const struct secrets *secrets,
                  struct buf *out);

/* Like sample_write(), for the reply on a capture's line. Appends nothing if there is none. */
void sample_write_recorded(const json *capture, const struct secrets *secrets, struct buf *out);

void sample_free(struct sample *sample);

/* Writes the member "error": the error's message and code, or null if there is no error. */
void put_error(struct buf *out, const struct secrets *secrets, const struct api_error *error);

/* Writes the time between two clock_now() readings, or null if `to` is 0. */
void put_milliseconds(struct buf *out, const char *key, int64_t from, int64_t to);
