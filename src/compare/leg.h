/* One side of a comparison: what is sent, where and how; and the guards on it. */
#pragma once

#include "bridge/bridge.h"

/* It owns what it holds, and may be moved by assignment. */
struct leg {
    struct endpoint endpoint;
    struct headers headers;
    struct bridge_options options;
    struct buf body;
    struct buf additions; /* a rule's, or empty */
    size_t choices;       /* set by leg_guard() */
};

/* Copies the call's endpoint and headers, and those options that shape a reply. The leg never falls
 * back to the old endpoint and shares no memory of earlier calls. */
void leg_init(struct leg *leg, const struct bridge_call *call, const struct chat_request *request);

/* Edits the request so that nothing is stored upstream and a stream reports its usage. Returns
 * false, and appends the culprit's name, if sending it again could have side effects. */
bool leg_guard(struct leg *leg, struct buf *culprit);

/* A fresh copy of the request, for bridge_start() or chat_request_free(). */
void leg_request(const struct leg *leg, struct chat_request *request);

void leg_free(struct leg *leg);
