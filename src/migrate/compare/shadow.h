/* Shadow traffic: compares a share of live requests on a low-priority background thread. The
 * server's worker threads only copy bytes, and never wait. */
#pragma once

#include "migrate/compare/request_spec.h"

struct shadow;
struct shadow_job;

struct shadow_options {
    double share;         /* of the requests, from 0 to 1 */
    const char *out;      /* the folder of results.jsonl, which is appended to */
    unsigned concurrency; /* background calls at once */
    uint64_t calls;       /* background calls in the life of the process */
    uint64_t disk;        /* the largest that results.jsonl may grow */
    /* The process's budget, charged for queued requests; NULL for no limit. */
    struct budget *memory;
    struct pool_options pool;

    /* For each sampled request, one of these two is called once, from any thread. `verdict` is a
     * verdict_name(). `shed` is for a request that is skipped. Its `stop_cause` says why shadowing
     * has stopped for good, and is NULL if only this request is affected. */
    void (*assessed)(void *context, const char *verdict);
    void (*shed)(void *context, const char *stop_cause);
    void *context;
};

/* Copies the options. Returns NULL, with a message in `why`, if the folder cannot be used. */
struct shadow *shadow_start(const struct shadow_options *options, struct buf *why);

/* Cancels the calls in flight and frees `shadow`. Every job must have been submitted or dropped. */
void shadow_stop(struct shadow *shadow);

/* Returns NULL unless the request is sampled and the queue has room. If `loaded` says that the
 * proxy is busy, a sampled request is skipped. `shadow` may be NULL. */
struct shadow_job *shadow_offer(struct shadow *shadow, const struct chat_request *request,
                                bool loaded);

/* The spec that the caller must fill in for each side of a new job: ROUTE_CHAT for the old side,
 * and ROUTE_RESPONSES for the new. */
struct request_spec *shadow_spec(struct shadow_job *job, enum route route);

/* Keeps the client's keys out of the result, including the keys that are not sent upstream. */
void shadow_hide(struct shadow_job *job, const struct headers *headers, struct slice query);

/* The functions below do nothing for a NULL job. */

/* These record the client's reply as it is sent. That reply becomes one of the samples. */
void shadow_head(struct shadow_job *job, int status, const struct headers *headers);
void shadow_data(struct shadow_job *job, struct slice bytes);

/* End the job with one of these, and do not use the job afterwards: shadow_submit() once the reply
 * has ended, or shadow_drop() if the client left first. */
void shadow_submit(struct shadow_job *job, const struct outcome *outcome, bool whole);
void shadow_drop(struct shadow_job *job);
