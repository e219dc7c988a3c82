/* Records requests for a later `compare`, as lines of {"capture":1,"time":UNIX,"request":{…}}.
 * A thread of its own does the writing, so a slow disk delays nobody. */
#pragma once

#include "base/headers.h"
#include "translate/chat_request.h"

struct capture;

struct capture_options {
    const char *path; /* appended to; made readable by its owner only */
    uint64_t disk;    /* the size that the file stays within */

    /* Called once a request, from any thread, with a constant: "written", or the reason why it was
     * not: "busy" or "disk". */
    void (*done)(void *context, const char *outcome);
    void *context;
};

/* Copies the options. Returns NULL, with a message in `error`, if the file cannot be used. */
struct capture *capture_start(const struct capture_options *options, struct buf *error);

/* Queues a copy of the request as it stands. The credentials among `headers` are blanked wherever
 * it quotes them; no header is written. Any thread may call it. `capture` may be NULL. */
void capture_add(struct capture *capture, const struct chat_request *request,
                 const struct headers *headers);

/* Writes what is queued and frees all. */
void capture_stop(struct capture *capture);
