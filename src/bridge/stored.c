#include "bridge/stored.h"

#include <ctype.h>
#include <time.h>

#include "translate/reply/reply.h"
#include "translate/reply/upstream_error.h"
#include "json/write.h"

/* OpenAI's own completions have this many letters and digits after the prefix. */
enum { NATIVE_ID_SIZE = 29 };

struct slice stored_response_id(struct slice id) {
    slice_take_prefix(&id, COMPLETION_ID_PREFIX);
    bool is_native = id.size == NATIVE_ID_SIZE;
    for (size_t at = 0; is_native && at < id.size; at++)
        is_native = isalnum((unsigned char)id.data[at]);
    return is_native ? S("") : id;
}

static void take_head(void *context, int status, const struct headers *headers, int64_t length) {
    (void)length;
    struct stored *stored = context;
    stored->status = status;
    headers_copy(&stored->headers, headers);
    headers_remove(&stored->headers, "etag");
}

static void drop_body(struct stored *stored) {
    buf_free(&stored->body);
    claim_set(&stored->memory, 0);
}

static void take_data(void *context, struct slice bytes) {
    struct stored *stored = context;
    if (stored->overloaded || stored->body.size > stored->max_reply)
        return;
    buf_add(&stored->body, bytes);
    stored->overloaded = !claim_set(&stored->memory, stored->body.size);
    if (stored->overloaded)
        drop_body(stored);
}

static void translate(struct stored *stored, struct buf *out, struct api_error *error) {
    struct reply_spec spec = {.logprobs = true};
    struct reply *reply =
        reply_new(&spec, &(struct reply_options){.now = time(NULL),
                                                 .max_held = stored->max_reply,
                                                 .memory = stored->memory.budget});
    reply_feed(reply, 0, buf_slice(&stored->body));
    buf_free(&stored->body); /* its claim stands for the copy */
    reply_end(reply, 0, NULL);
    if (reply_state(reply) == REPLY_FAILED)
        api_error_copy(error, reply_error(reply));
    *out = buf_take(reply_output(reply));
    reply_free(reply);
}

static void take_end(void *context, bool whole) {
    struct stored *stored = context;
    struct api_error error = {0};
    struct buf out = {0};
    if (stored->overloaded) {
        overload_error(&error, "max-buffered");
    } else if (!whole) {
        api_error_set(&error, 502, "upstream_interrupted", "The upstream gave no whole reply.");
    } else if (stored->status / 100 != 2) {
        upstream_error_from_http(stored->status, buf_slice(&stored->body), &error);
    } else if (stored->deletes) {
        json_put_raw(&out, NULL, S("{\"object\":\"chat.completion.deleted\""));
        json_put_string(&out, "id", stored->id);
        buf_add_text(&out, ",\"deleted\":true}");
    } else {
        translate(stored, &out, &error);
    }
    drop_body(stored);
    if (error.status)
        sink_send_error(stored->next, &error, &stored->headers);
    else
        sink_send(stored->next, 200, &stored->headers, "application/json", buf_slice(&out));
    api_error_free(&error);
    buf_free(&out);
}

struct sink stored_sink(struct stored *stored) {
    static const struct sink_events events = {take_head, take_data, take_end};
    return (struct sink){&events, stored};
}

void stored_free(struct stored *stored) {
    headers_free(&stored->headers);
    drop_body(stored);
}
