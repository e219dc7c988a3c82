/* A request and its reply, passed through untouched and as they come. */
#pragma once

#include "bridge/outcome.h"
#include "bridge/sink.h"
#include "upstream/transfer.h"

/* Set `sink`, `outcome` and, for an upload, `drained`, which is given the sink's context. */
struct relay {
    struct sink sink;
    struct outcome *outcome;
    void (*drained)(void *context);
    struct transfer *transfer; /* for uploading and pausing; NULL when nothing runs */
    bool has_head;
};

void relay_start(struct relay *relay, struct pool *pool, const struct transfer_request *request);

/* Does nothing if nothing runs. */
void relay_cancel(struct relay *relay);
