/* Fetching and deleting a stored completion, which upstream is a stored response. */
#pragma once

#include "base/budget.h"
#include "bridge/sink.h"

/* A sink that turns the reply of GET or DELETE /responses/ID into Chat's. Set the first five. */
struct stored {
    struct sink next;
    struct slice id; /* the completion's; borrowed */
    bool deletes;
    size_t max_reply;
    struct claim memory;
    bool overloaded;
    int status;
    struct headers headers;
    struct buf body;
};

/* The upstream's id behind a completion's. Empty if the old endpoint made that completion. */
struct slice stored_response_id(struct slice completion_id);

struct sink stored_sink(struct stored *stored);
void stored_free(struct stored *stored);
