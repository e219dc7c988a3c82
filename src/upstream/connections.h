/* Private to upstream/: one thread's connections to one origin.
 *
 * For each request, libcurl searches all the connections of a multi handle, so connections are
 * spread over many small multi handles. For a while after each request, pings keep one idle
 * connection open, so that the next request does not wait for a handshake. */
#pragma once

#include "upstream/multi.h"
#include "upstream/pool.h"

struct connections;

/* Borrows `options` and `idle_total`, a count of idle connections. `options->origins` must be
 * set. */
struct connections *connections_new(struct loop *loop, const struct pool_options *options,
                                    struct slice origin, atomic_int *idle_total);

/* No job may be running. */
void connections_free(struct connections *connections);

struct origin *connections_origin(const struct connections *connections);

/* Runs the job, on an idle connection if one is safe to use. Returns false if descriptors have run
 * out. */
bool connections_start(struct connections *connections, struct job *job);

/* Call when a job from connections_start() has ended, in any way. */
void connections_note_use(struct connections *connections);
