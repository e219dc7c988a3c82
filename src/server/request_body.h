/* Gathering a request's body, within the limits, and parsing it. */
#pragma once

#include "base/budget.h"
#include "base/thread.h"
#include "translate/chat_request.h"

/* Set `memory` and `max_body`, and leave the rest zero. */
struct gather {
    struct claim *memory;
    size_t max_body;
    struct buf body;
    struct chat_request request;
    struct api_error error; /* set when a function returns false, or by parsing */
    size_t max_values;
    int64_t parsing_time;
    struct offload offload;
    loop_callback *done;
    void *context;
};

/* `length` is negative if it is not known. */
bool gather_begin(struct gather *gather, int64_t length, struct slice content_encoding);
bool gather_add(struct gather *gather, struct slice bytes);

/* Calls `done`, at once or from the loop, with either `request` or `error` set. */
void gather_parse(struct gather *gather, struct loop *loop, loop_callback *done, void *context);

void gather_free(struct gather *gather);
