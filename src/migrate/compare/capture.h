/* Records requests and their replies for `check` and `compare`, one line for each. A thread of its
 * own does the writing, so a slow disk delays nobody. */
#pragma once

#include "base/headers.h"
#include "bridge/outcome.h"
#include "translate/chat_request.h"

struct capture;
struct capture_entry;

struct capture_options {
    const char *path;      /* a file to append to, a pipe, or "-" for standard output */
    uint64_t disk;         /* the most that the file may hold, or that a pipe is sent */
    struct budget *memory; /* the process's */

    /* Called from any thread, the first time that each kind of loss occurs. */
    void (*warn)(const char *sentence);
};

/* Copies the options. Returns NULL, with a message in `why`, if the file cannot be used. */
struct capture *capture_start(const struct capture_options *options, struct buf *why);

/* If the file has been moved, removed or emptied, later requests go to a file at the original path,
 * even if the old one was full. Any thread may call it. `capture` may be NULL. */
void capture_follow_rotation(struct capture *capture);

/* Writes what is queued and frees the capture. */
void capture_stop(struct capture *capture);

/* The rest is for the thread that serves a request. */

/* Copies the request, before any rule has edited it. NULL if it cannot be captured. */
struct capture_entry *capture_begin(struct capture *capture, const struct chat_request *request);

/* No header is written. Wherever the line would hold a credential from these, it is redacted. */
void capture_hide(struct capture_entry *entry, const struct headers *headers, struct slice query);

/* The reply, as the client is sent it. */
void capture_head(struct capture_entry *entry, int status, const struct headers *headers,
                  int64_t length);
void capture_data(struct capture_entry *entry, struct slice bytes);

enum reply_ending { ENDED_WHOLE, ENDED_BY_UPSTREAM, ENDED_BY_CLIENT, ENDED_BY_SHUTDOWN };

/* Queues the line and frees the entry. `started_at` is when the request arrived. */
void capture_end(struct capture_entry *entry, enum reply_ending ending,
                 const struct outcome *outcome, int64_t started_at);
