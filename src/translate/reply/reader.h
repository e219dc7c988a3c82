/* One Responses reply, an object or an event stream, read into turn events. */
#pragma once

#include "base/budget.h"
#include "translate/reply/envelope.h"
#include "translate/reply/items.h"
#include "translate/sse.h"
#include "json/api_error.h"

/* It starts zeroed, and must not be moved after reader_init(). */
struct reader {
    struct turn_stage stage; /* the caller sets its `next` */
    struct envelope *envelope;
    struct claim memory; /* for what is being parsed; the caller may set its budget */
    enum body_form form;
    bool finished; /* the turn's end has been passed on */
    bool has_events;
    struct buf object;
    struct sse_reader sse;
    struct arena scratch;
    struct items items;
};

void reader_init(struct reader *reader, const struct reply_spec *spec, struct envelope *envelope);

/* Consumes `bytes`, which may end anywhere, up to the end of the next event. Both return false if
 * the reply has failed, and set the error. */
bool reader_feed(struct reader *reader, struct slice *bytes, struct api_error *error);
bool reader_end(struct reader *reader, struct api_error *error);

/* The memory that it holds, in bytes. */
size_t reader_held(const struct reader *reader);

void reader_free(struct reader *reader);
