/* Records requests and their replies for `check` and `compare`, one line for each request. A
 * separate thread does the writing, so a slow disk delays no client. */
#pragma once

#include "base/headers.h"
#include "bridge/outcome.h"
#include "translate/chat_request.h"
#include "upstream/endpoint.h"

struct capture;
struct capture_entry;

struct capture_options {
    const char *path;      /* a file to append to, a pipe, or "-" for standard output */
    uint64_t disk;         /* the most bytes that the file may hold, or that are sent to a pipe */
    struct budget *memory; /* the process's memory budget */

    /* Called from any thread, the first time that each kind of loss occurs. */
    void (*warn)(const char *sentence);
};

/* Copies the options. Returns NULL, with a message in `why`, if the file cannot be used. */
struct capture *capture_start(const struct capture_options *options, struct buf *why);

/* If the file has been moved, removed or emptied, sends later requests to a file at the original
 * path, even if the old file was full. May be called from any thread. `capture` may be NULL. */
void capture_follow_rotation(struct capture *capture);

/* Writes what is queued and frees the capture. */
void capture_stop(struct capture *capture);

/* The functions below are called by the thread that serves the request. */

/* Copies the request; call this before any rule edits it. Returns NULL if it cannot be captured. */
struct capture_entry *capture_begin(struct capture *capture, const struct chat_request *request);

/* Registers the credentials in `headers` and `query`, to be redacted wherever they appear in the
 * line. The headers themselves are never written. */
void capture_hide(struct capture_entry *entry, const struct headers *headers, struct slice query);

/* Records the server that the request goes to, and hides the credentials for that server. */
void capture_destination(struct capture_entry *entry, const struct endpoint *endpoint,
                         const struct headers *headers);

/* These record the reply as it is sent to the client. */
void capture_head(struct capture_entry *entry, int status, const struct headers *headers,
                  int64_t length);
void capture_data(struct capture_entry *entry, struct slice bytes);

enum reply_ending { ENDED_WHOLE, ENDED_BY_UPSTREAM, ENDED_BY_CLIENT, ENDED_BY_SHUTDOWN };

/* Queues the line and frees the entry. `started_at` is when the request arrived. */
void capture_end(struct capture_entry *entry, enum reply_ending ending,
                 const struct outcome *outcome, int64_t started_at);
