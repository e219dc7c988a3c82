/* Records requests for a later `compare`, as lines of {"capture":1,"time":UNIX,"request":{…}}. A
 * thread of its own does the writing, so a slow disk delays nobody. */
#pragma once

#include "base/headers.h"
#include "translate/chat_request.h"

struct capture;

struct capture_options {
    const char *path;      /* appended to; made readable by its owner only */
    uint64_t disk;         /* the largest that the file may grow */
    struct budget *memory; /* the process's, for queued requests; NULL for no limit */

    /* Called once for each request, from any thread. `outcome` is "written", or why it was not:
     * "busy" (too much is queued, or memory is short) or "disk". */
    void (*done)(void *context, const char *outcome);
    void *context;
};

/* Copies the options. Returns NULL, with a message in `why`, if the file cannot be used. */
struct capture *capture_start(const struct capture_options *options, struct buf *why);

/* Queues a copy of the request. No header is written, and wherever the request contains a
 * credential from `headers`, that is redacted. Any thread may call it. `capture` may be NULL. */
void capture_add(struct capture *capture, const struct chat_request *request,
                 const struct headers *headers);

/* If the file has been moved, removed or emptied, later requests go to a file at the original path,
 * even if the old one was full. Any thread may call it. `capture` may be NULL. */
void capture_follow_rotation(struct capture *capture);

/* Writes what is queued and frees the capture. */
void capture_stop(struct capture *capture);
