/* Private to upstream/: a libcurl multi handle, driven by the event loop, and its idle connections.
 * All of its transfers go to one origin. */
#pragma once

#include <curl/curl.h>

#include "base/loop.h"
#include "base/vec.h"
#include "upstream/origins.h"

enum { MAX_JOBS_PER_MULTI = 128 };

/* An easy handle that is ready to run. Set the first three members. */
struct job {
    CURL *handle;
    /* Called from the loop. The job stays in its multi handle until job_remove(). */
    void (*completed)(void *context, CURLcode result);
    void *context;
    bool needs_live_connection; /* cannot be resent, so must not be given a closed connection */
    bool is_stream;             /* the reply is an event stream */
    bool follows_stream;        /* the previous reply on its connection was a stream */
    struct multi *multi;        /* NULL unless the job is in a multi handle */
    bool kept_connection;       /* set on completion: the connection stayed open */
};

struct idle_connection {
    int fd;
    int64_t since;
    bool carried_stream;
};

struct multi {
    struct loop *loop;
    struct origin *origin;  /* NULL if its connections are not for reuse */
    atomic_int *idle_total; /* counts idle connections across multi handles; may be NULL */
    CURLM *curl;
    struct timer timer;
    struct task immediate_timeout;
    int64_t last_timeout;
    unsigned timeouts_in_turn; /* libcurl timeouts run in this turn of the loop */
    size_t jobs;
    size_t jobs_starting;             /* jobs that have no connection yet */
    int64_t last_shutdown;            /* when an idle connection was last shut down */
    VEC(struct idle_connection) idle; /* the longest idle first */
};

/* Returns NULL if descriptors have run out. */
struct multi *multi_new(struct loop *loop, struct origin *origin, atomic_int *idle_total);

/* Closes its connections. It must have no jobs. */
void multi_free(struct multi *multi);

/* Whether the server has just ended a stream on one of the idle connections, and may be about to
 * close it. If so, a job gets a new connection, since libcurl might pick the closing one. */
bool multi_may_be_closing(struct multi *multi);

/* Runs the job on one of the idle connections, or on a new one if there is none. */
void multi_start(struct multi *multi, struct job *job);

/* Removes the job from its multi handle, if it is in one. This cancels a job that has not
 * completed. */
void job_remove(struct job *job);

/* Makes sure that no job gets a connection that has been idle since before `time`. */
void multi_retire_idle(struct multi *multi, int64_t time);
