#include "unit/translate/client.h"

#include "base/vec.h"
#include "unit/random.h"
#include "json/write.h"

static const char *const text_keys[] = {"content", "refusal", "reasoning_content"};
static const char *const list_keys[] = {"annotations", "file_citations", "images"};
static const char *const top_keys[] = {
    "id", "created", "model", "usage", "service_tier", "moderation", "prompt_filter_results"};

enum { CONSTANT_KEYS = 3 }; /* the first of those */

struct call {
    const json *id;
    const json *type; /* NULL for a legacy call */
    const json *name;
    struct buf arguments;
};

struct choice {
    bool opened;
    struct buf texts[COUNT_OF(text_keys)];
    const json *lists[COUNT_OF(list_keys)];
    VEC(struct call) calls;
    struct buf logprobs;
    const json *filter_results;
    const json *finish;
};

struct assembly {
    struct arena arena;
    const json *top[COUNT_OF(top_keys)];
    const json *error;
    size_t count;
    struct choice *choices;
    size_t begun; /* choices */
    const char *fault;
};

static void feed_some(struct reply *reply, size_t choice, struct slice *rest,
                      struct delivery *how) {
    if (how->heartbeats)
        reply_put_heartbeat(reply);
    if (how->largest_read && rest->size) {
        struct buf piece = random_take(&how->seed, rest, how->largest_read);
        reply_feed(reply, choice, buf_slice(&piece));
        buf_free(&piece);
    } else {
        reply_feed(reply, choice, *rest);
        reply_end(reply, choice, NULL);
    }
}

int client_receive(const struct reply_spec *spec, struct delivery delivery, struct buf *output) {
    struct slice rests[MAX_CHOICES];
    size_t count = spec->extra_choices + 1;
    memcpy(rests, delivery.bodies, count * sizeof *rests);
    struct reply *reply = reply_new(spec, &delivery.options);
    for (size_t turn = 0; reply_state(reply) < REPLY_DONE; turn++)
        feed_some(reply, turn % count, &rests[turn % count], &delivery);
    buf_add(output, buf_slice(reply_output(reply)));
    int status = reply_state(reply) == REPLY_FAILED ? reply_error(reply)->status : 200;
    if (status != 200)
        (spec->stream ? reply_put_error_event : api_error_write)(reply_error(reply), output);
    if (delivery.summary)
        reply_summarise(reply, delivery.summary);
    reply_free(reply);
    return status;
}

struct reply_summary client_observe(struct slice body, size_t largest_read) {
    struct chat_observer observer = {0};
    for (uint64_t seed = largest_read; largest_read && body.size;) {
        struct buf piece = random_take(&seed, &body, largest_read);
        chat_observer_feed(&observer, buf_slice(&piece));
        buf_free(&piece);
    }
    chat_observer_feed(&observer, body);
    struct reply_summary summary;
    chat_observer_summarise(&observer, &summary);
    return summary;
}

void describe_summary(const struct reply_summary *summary, struct buf *out) {
    const struct usage *usage = &summary->usage;
    for (unsigned finish = 0; finish < FINISH_COUNT; finish++)
        if (summary->finishes[finish])
            buf_printf(out, "%s=%u ", finish_name(finish), summary->finishes[finish]);
    buf_printf(out, "refusals=%u", summary->refusals);
    const int64_t counts[] = {usage->prompt, usage->completion,  usage->total,
                              usage->cached, usage->cache_write, usage->reasoning};
    for (size_t at = 0; summary->has_usage && at < COUNT_OF(counts); at++) {
        buf_add_text(out, at ? "," : " usage=");
        buf_add_int(out, counts[at]);
    }
}

static bool demand(struct assembly *a, bool holds, const char *rule) {
    if (!holds && !a->fault)
        a->fault = rule;
    return holds;
}

static const char *arguments_key(const json *type) {
    return json_is(type, "custom") ? "input" : "arguments";
}

static void take_call(struct assembly *a, struct choice *choice, const json *call, const json *body,
                      size_t index) {
    const json *name = json_get(body, "name");
    if (!demand(a, name ? index == choice->calls.count : index < choice->calls.count,
                "calls open once each, with no gap in their indexes"))
        return;
    if (name)
        VEC_PUSH(&choice->calls,
                 (struct call){json_get(call, "id"), json_get(call, "type"), name, {0}});
    struct call *whole = choice->calls.items + index;
    const json *text = json_get(body, whole->type ? arguments_key(whole->type) : "arguments");
    demand(a, json_kind(text) == JSON_STRING, "a call's arguments are a string");
    buf_add(&whole->arguments, json_text(&a->arena, text));
}

static void take_message(struct assembly *a, struct choice *choice, const json *message) {
    demand(a, json_is(json_get(message, "role"), "assistant") != choice->opened,
           "the role comes first, and once");
    choice->opened = true;
    demand(a,
           slice_equal(json_raw(json_get(message, "reasoning")),
                       json_raw(json_get(message, "reasoning_content"))),
           "reasoning comes under both its names");
    for (size_t at = 0; at < COUNT_OF(text_keys); at++)
        buf_add(&choice->texts[at], json_text(&a->arena, json_get(message, text_keys[at])));
    for (size_t at = 0; at < COUNT_OF(list_keys); at++) {
        const json *list = json_get(message, list_keys[at]);
        if (!json_is_empty(list) && demand(a, !choice->lists[at], "a list comes in one piece"))
            choice->lists[at] = list;
    }
    JSON_EACH(call, json_get(message, "tool_calls"))
        take_call(a, choice, call, json_get(call, json_get(call, "custom") ? "custom" : "function"),
                  (size_t)json_int(json_get(call, "index"), (int64_t)choice->calls.count));
    if (json_get(message, "function_call"))
        take_call(a, choice, NULL, json_get(message, "function_call"), 0);
}

static void take_document(struct assembly *a, struct slice text, const char *message_key) {
    const json *root = json_parse(&a->arena, text, NULL);
    demand(a, root && !a->error, "the output is JSON, and nothing follows an error");
    a->error = json_get(root, "error");
    for (size_t at = 0; at < COUNT_OF(top_keys); at++) {
        const json *value = json_get(root, top_keys[at]);
        if (at < CONSTANT_KEYS && value && a->top[at])
            demand(a, slice_equal(json_raw(value), json_raw(a->top[at])),
                   "the id, time and model are the same on every chunk");
        if (json_is_set(value))
            a->top[at] = value;
    }
    demand(a, a->error || (json_get(root, "id") && json_get(root, "model")),
           "each has an id and a model");
    JSON_EACH(each, json_get(root, "choices")) {
        size_t index = (size_t)json_int(json_get(each, "index"), -1);
        if (!demand(a, index < a->count, "a choice's index is below n"))
            return;
        demand(a, index <= a->begun, "choices begin in the order of their indexes");
        a->begun += index == a->begun;
        struct choice *choice = &a->choices[index];
        demand(a, !choice->finish, "nothing follows a choice's finish");
        take_message(a, choice, json_get(each, message_key));
        JSON_EACH(entry, json_get(json_get(each, "logprobs"), "content"))
            json_put_value(&choice->logprobs, NULL, entry);
        if (json_get(each, "content_filter_results"))
            choice->filter_results = json_get(each, "content_filter_results");
        if (json_is_set(json_get(each, "finish_reason")))
            choice->finish = json_get(each, "finish_reason");
    }
}

static void take_stream(struct assembly *a, struct slice output) {
    bool done = slice_take_suffix(&output, "data: [DONE]\n\n");
    while (output.size && !a->fault) {
        struct slice line = slice_take_until(&output, '\n');
        demand(a,
               slice_take_prefix(&line, "data: ") && slice_take_prefix(&output, "\n") &&
                   !slice_contains(line, "\r"),
               "an event is one data line and a blank one");
        take_document(a, line, "delta");
    }
    demand(a, done != (a->error != NULL), "a stream ends in [DONE] or in an error");
}

static void put_calls(const struct choice *choice, struct buf *out) {
    bool listed = choice->calls.count && choice->calls.items[0].type;
    if (listed)
        json_open_array(out, "tool_calls");
    VEC_EACH(call, &choice->calls) {
        if (listed) {
            json_open_object(out, NULL);
            json_put_value(out, "id", call->id);
            json_put_value(out, "type", call->type);
        }
        json_put_name(out, listed ? json_escaped(call->type) : S("function_call"));
        json_open_object(out, NULL);
        json_put_value(out, "name", call->name);
        json_put_string(out, arguments_key(call->type), buf_slice(&call->arguments));
        buf_add_text(out, listed ? "}}" : "}");
    }
    if (listed)
        json_close_array(out);
}

static void put_choice(const struct choice *choice, struct buf *out) {
    json_open_object(out, NULL);
    for (size_t at = 0; at < COUNT_OF(text_keys); at++)
        if (choice->texts[at].size)
            json_put_string(out, text_keys[at], buf_slice(&choice->texts[at]));
    for (size_t at = 0; at < COUNT_OF(list_keys); at++)
        json_put_value(out, list_keys[at], choice->lists[at]);
    put_calls(choice, out);
    if (choice->logprobs.size) {
        json_open_array(out, "logprobs");
        buf_add(out, buf_slice(&choice->logprobs));
        json_close_array(out);
    }
    json_put_value(out, "content_filter_results", choice->filter_results);
    json_put_value(out, "finish_reason", choice->finish);
    json_close_object(out);
}

static void put_answer(const struct assembly *a, struct buf *out) {
    json_open_object(out, NULL);
    json_put_value(out, "error", a->error);
    if (!a->error) {
        for (size_t at = 0; at < COUNT_OF(top_keys); at++)
            json_put_value(out, top_keys[at], a->top[at]);
        json_open_array(out, "choices");
        for (size_t at = 0; at < a->count; at++)
            put_choice(&a->choices[at], out);
        json_close_array(out);
    }
    json_close_object(out);
}

static void free_choice(struct choice *choice) {
    for (size_t at = 0; at < COUNT_OF(text_keys); at++)
        buf_free(&choice->texts[at]);
    VEC_EACH(call, &choice->calls)
        buf_free(&call->arguments);
    free(choice->calls.items);
    buf_free(&choice->logprobs);
}

const char *client_assemble(const struct reply_spec *spec, struct slice output,
                            struct buf *answer) {
    struct assembly a = {.count = spec->extra_choices + 1};
    a.choices = alloc_zeroed(a.count * sizeof *a.choices);
    if (spec->stream)
        take_stream(&a, output);
    else
        take_document(&a, output, "message");
    put_answer(&a, answer);
    for (size_t at = 0; at < a.count; at++) {
        demand(&a, !a.choices[at].finish != !a.error,
               "every choice finishes, or else none does and there is an error");
        free_choice(&a.choices[at]);
    }
    free(a.choices);
    arena_free(&a.arena);
    return a.fault;
}
