/* One side of a comparison: what is sent, where and how; and the guards on it. */
#pragma once

#include "bridge/bridge.h"

/* It owns what it holds, and may be moved by assignment. */
struct errand {
    struct endpoint endpoint;
    struct buf query;
    struct headers headers;
    struct bridge_options options;
    struct buf body;
    struct buf additions; /* a rule's, or empty */
    size_t choices;       /* set by errand_guard() */
};

/* Copies the call's endpoint, query and headers, and those options that shape a reply. The errand
 * never falls back to the old endpoint and shares no memory of earlier calls. */
void errand_init(struct errand *errand, const struct bridge_params *call,
                 const struct chat_request *request);

/* Edits the request so that nothing is stored upstream and a stream reports its usage. Returns
 * false, and appends the culprit's name, if sending it again could have side effects. */
bool errand_guard(struct errand *errand, struct buf *culprit);

/* The call that it was set up from, as far as it keeps it. Borrows from the errand. */
struct bridge_params errand_call(const struct errand *errand);

/* A fresh copy of the request, for bridge_start() or chat_request_free(). */
void errand_request(const struct errand *errand, struct chat_request *request);

void errand_free(struct errand *errand);
