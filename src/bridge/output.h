/* Inside bridge/: what is written to the sink. The status line of a stream is held back until its
 * first event, so that an early failure can still have a status of its own. */
#pragma once

#include "base/loop.h"
#include "bridge/outcome.h"
#include "bridge/sink.h"

struct output {
    struct sink sink;
    struct loop *loop;
    const struct outcome *outcome; /* whose route and changes are reported in headers */
    struct headers headers;        /* the upstream's, to be passed on */
    bool has_begun;                /* the status has been sent */
    bool paused;
    int64_t last_sent_at;
    int64_t heartbeat_interval;
    struct timer heartbeat;
};

void output_init(struct output *output, struct sink sink, struct loop *loop,
                 const struct outcome *outcome);
void output_free(struct output *output);

/* From now on a stream is never silent for longer than `interval`; 0 turns that off. */
void output_set_heartbeat(struct output *output, int64_t interval);

/* Part of a stream: whole events. */
void output_events(struct output *output, struct slice events);

/* Each of these three ends the reply. */
void output_end_stream(struct output *output);
void output_object(struct output *output, struct slice object);
void output_error(struct output *output, const struct api_error *error);

/* Begins a reply whose body the caller relays to the sink. */
void output_relayed_head(struct output *output, int status, const struct headers *headers,
                         int64_t length);
