/* Private to bridge/: writes the reply to the sink. A stream's status line is held back until its
 * first event, so that an early failure can still be sent with an error status. */
#pragma once

#include "base/loop.h"
#include "bridge/outcome.h"
#include "bridge/sink.h"
#include "translate/reply/reply.h"

struct output {
    struct sink sink;
    struct loop *loop;
    struct outcome *outcome; /* its route and changes are reported in headers */
    struct headers headers;  /* the upstream's headers, to be passed on */
    bool has_begun;          /* the status has been sent */
    bool paused;
    int64_t last_sent_at;
    struct reply *reply; /* writes the heartbeat chunks */
    int64_t heartbeat_interval;
    struct timer heartbeat;
};

void output_init(struct output *output, struct sink sink, struct loop *loop,
                 struct outcome *outcome);
void output_free(struct output *output);

/* From now on, sends an empty chunk of `reply` after each silence of `interval`. */
void output_start_heartbeat(struct output *output, struct reply *reply, int64_t interval);
void output_stop_heartbeat(struct output *output);

/* Sends part of a stream. `events` must be whole events. */
void output_events(struct output *output, struct slice events);

/* Each of these three ends the reply. */
void output_end_stream(struct output *output);
void output_object(struct output *output, struct slice object);
void output_error(struct output *output, const struct api_error *error);

/* Begins a reply whose body the caller relays to the sink. */
void output_relayed_head(struct output *output, int status, const struct headers *headers,
                         int64_t length);
