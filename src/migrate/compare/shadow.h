/* Shadow traffic: compares a share of live requests in the background, on a thread of its own at
 * low priority. Workers only copy bytes, and never wait. */
#pragma once

#include "bridge/bridge.h"

struct shadow;
struct shadow_job;

struct shadow_options {
    double share;         /* of the requests, from 0 to 1 */
    const char *out;      /* the folder of results.jsonl, which is appended to */
    unsigned concurrency; /* background calls at once */
    uint64_t calls;       /* background calls in the life of the process */
    uint64_t disk;        /* the size that results.jsonl stays within */
    struct pool_options pool;

    /* Each sampled request ends in one call of these two, from any thread. `verdict` is a
     * verdict_name(); `reason` is "load", "busy", "size", "calls", "disk", "unanswered" or
     * "shutdown". All are constants. */
    void (*judged)(void *context, const char *verdict);
    void (*shed)(void *context, const char *reason);
    void *context;
};

/* Copies the options. Returns NULL, with a message in `error`, if the folder cannot be used. */
struct shadow *shadow_start(const struct shadow_options *options, struct buf *error);

/* Cancels the background calls and frees all. Every job must have been submitted or dropped. */
void shadow_stop(struct shadow *shadow);

/* Call it just before bridge_start(), with the same arguments, of which it copies the endpoint,
 * headers, options, body and additions. Returns NULL, cheaply, unless the request is sampled and
 * there is room. `loaded` says that the proxy is busy, which sheds it. `shadow` may be NULL. */
struct shadow_job *shadow_offer(struct shadow *shadow, const struct bridge_params *call,
                                const struct chat_request *request, bool loaded);

/* The functions below do nothing for a NULL job. */

/* The client's reply, as its sink gets it. It counts as one of the samples. */
void shadow_head(struct shadow_job *job, int status, const struct headers *headers);
void shadow_data(struct shadow_job *job, struct slice bytes);

/* Each gives the job up: when the sink has ended, with the route that really answered (the
 * outcome's), or when the client has left before that. */
void shadow_submit(struct shadow_job *job, enum route route, bool whole);
void shadow_drop(struct shadow_job *job);
