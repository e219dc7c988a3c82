/* One side of a comparison: the request to send, where to send it and with what options. */
#pragma once

#include "bridge/bridge.h"

/* Owns its contents, and may be moved by assignment. */
struct request_spec {
    struct endpoint endpoint;
    bool is_rule_upstream; /* a model rule named the endpoint */
    const struct known_server *server;
    struct buf caller;
    struct buf query;
    struct headers headers;
    struct bridge_options options;
    struct buf body;
    struct buf additions; /* the fields that a model rule adds; may be empty */
    struct buf rule;      /* the pattern of the model rule that applies; empty if none does */
    changes changes;      /* the rule's edits to the request */
    struct buf model;     /* the model that is asked; set by request_spec_prepare() */
    size_t choices;       /* `n`; also set by request_spec_prepare() */
};

/* Copies the request, and the endpoint, headers and options from `params`. */
void request_spec_init(struct request_spec *spec, const struct bridge_params *params,
                       const struct chat_request *request);

/* Edits the request so that nothing is stored upstream, and so that a stream reports its usage. A
 * request that could have side effects is not edited, and the field or tool at fault is named in
 * `side_effect`. If `side_effect` is already set, neither it nor the request is changed. */
void request_spec_prepare(struct request_spec *spec, struct buf *side_effect);

/* The params for bridge_start(); the caller adds the transport, route, sink and outcome. The params
 * point into the spec. */
struct bridge_params request_spec_params(const struct request_spec *spec);

/* A fresh copy of the request, for bridge_start() or chat_request_free(). */
void request_spec_request(const struct request_spec *spec, struct chat_request *request);

void request_spec_free(struct request_spec *spec);
