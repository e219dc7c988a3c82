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
    if (slice_take_suffix(&id, SEVERAL_RESPONSES_SUFFIX))
        return id;
    bool is_native = id.size == NATIVE_ID_SIZE;
    for (size_t at = 0; is_native && at < id.size; at++)
        is_native = isalnum((unsigned char)id.data[at]);
    return is_native ? S("") : id;
}

static void translate(struct collector *collected, struct buf *out) {
    struct reply_spec spec = {.logprobs = true, .stored = true};
    struct reply *reply =
        reply_new(&spec, &(struct reply_options){.now = time(NULL),
                                                 .max_held = collected->max_reply,
                                                 .memory = collected->memory.budget});
    reply_feed(reply, 0, buf_slice(&collected->body));
    buf_free(&collected->body); /* the translator's own copy takes its place in the budget */
    reply_end(reply, 0, NULL);
    if (reply_state(reply) == REPLY_FAILED)
        api_error_copy(&collected->error, reply_error(reply));
    *out = buf_take(reply_output(reply));
    reply_free(reply);
}

void stored_rewrite(struct collector *reply, struct slice completion_id, bool deletes,
                    struct buf *out) {
    if (reply->status / 100 != 2) {
        upstream_error_from_http(reply->status, buf_slice(&reply->body), &reply->error);
    } else if (deletes && slice_ends_with(completion_id, SEVERAL_RESPONSES_SUFFIX)) {
        api_error_set(&reply->error, 400, "partly_deleted",
                      "One choice of this completion was deleted. The upstream stores each of the "
                      "other choices as a response of its own, which this id does not lead to.");
    } else if (deletes) {
        json_put_raw(out, NULL, S("{\"object\":\"chat.completion.deleted\""));
        json_put_string(out, "id", completion_id);
        buf_add_text(out, ",\"deleted\":true}");
    } else {
        translate(reply, out);
    }
}
