#include "wire.h"

#include "json/write.h"

#define ID_TAIL "0c7a11ed5a4d1e00696f2b3c4d5e6f708192a3b4c5d6e7f809"

enum { ENCRYPTED_BLOCKS = 32 };

/* The settings that every response repeats, indented as in OpenAI's objects. There is
 * no `text.format`: a fixed one would tell the proxy that a schema had been ignored. */
static const char settings[] =
    "\"object\": \"response\",  \"created_at\": 1767225600,  \"background\": false,  "
    "\"billing\": {    \"payer\": \"developer\"  },  \"completed_at\": null,  \"error\": null,  "
    "\"frequency_penalty\": 0.0,  \"incomplete_details\": null,  \"instructions\": \"Nothing "
    "here comes from a model. This is the stand-in upstream of the chat2responses demo and "
    "benchmark, and all its answers are canned. A real response repeats the instructions of its "
    "request in this place, so this note stands in for a short system prompt.\",  "
    "\"max_output_tokens\": null,  \"max_tool_calls\": null,  \"model\": \"canned-stand-in\",  "
    "\"moderation\": null,  \"parallel_tool_calls\": true,  \"presence_penalty\": 0.0,  "
    "\"previous_response_id\": null,  \"prompt_cache_key\": null,  "
    "\"prompt_cache_retention\": null,  \"reasoning\": {    \"effort\": null,    "
    "\"summary\": null  },  \"safety_identifier\": null,  \"service_tier\": \"default\",  "
    "\"store\": false,  \"temperature\": 1.0,  \"text\": {    "
    "\"verbosity\": \"medium\"  },  \"tool_choice\": \"auto\",  "
    "\"tools\": [],  \"top_logprobs\": 0,  \"top_p\": 1.0,  \"truncation\": \"disabled\",  "
    "\"user\": null,  \"metadata\": {}";

static const struct shape {
    const char *item_id;
    const char *field; /* the name of the field that holds the whole text */
    const char *delta_event;
    const char *done_event;
} shapes[] = {
    [ANSWER_TEXT] = {"msg_" ID_TAIL, "text", "output_text.delta", "output_text.done"},
    [ANSWER_REFUSAL] = {"msg_" ID_TAIL, "refusal", "refusal.delta", "refusal.done"},
    [ANSWER_CALL] = {"fc_" ID_TAIL, "arguments", "function_call_arguments.delta",
                     "function_call_arguments.done"},
};

static struct slice text_of(const struct answer *answer, bool done) {
    return done ? buf_slice(&answer->text) : S("");
}

static void put_token(struct buf *out, struct slice word) {
    json_put_string(out, "token", word);
    json_open_array(out, "bytes");
    for (size_t at = 0; at < word.size; at++)
        json_put_int(out, NULL, (unsigned char)word.data[at]);
    json_close_array(out);
    json_put_raw(out, "logprob", S("-0.0024756586644798517"));
}

static void put_logprobs(struct buf *out, const struct answer *answer, struct slice text) {
    if (answer->kind != ANSWER_TEXT)
        return;
    json_open_array(out, "logprobs");
    while (answer->logprobs && text.size) {
        struct slice word = take_word(&text);
        json_open_object(out, NULL);
        put_token(out, word);
        json_open_array(out, "top_logprobs");
        for (uint64_t rank = 0; rank < answer->logprobs; rank++) {
            json_open_object(out, NULL);
            put_token(out, word);
            json_close_object(out);
        }
        json_close_array(out);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_text(struct buf *out, const struct answer *answer, bool done) {
    json_put_string(out, shapes[answer->kind].field, text_of(answer, done));
    put_logprobs(out, answer, text_of(answer, done));
}

static void put_part(struct buf *out, const char *key, const struct answer *answer, bool done) {
    json_open_object(out, key);
    json_put_raw(out, NULL,
                 answer->kind == ANSWER_TEXT ? S("\"type\":\"output_text\",\"annotations\":[]")
                                             : S("\"type\":\"refusal\""));
    put_text(out, answer, done);
    json_close_object(out);
}

static void put_item(struct buf *out, const char *key, const struct answer *answer, bool done) {
    json_open_object(out, key);
    json_put_text(out, "id", shapes[answer->kind].item_id);
    json_put_text(out, "type", answer->kind == ANSWER_CALL ? "function_call" : "message");
    json_put_text(out, "status", done ? "completed" : "in_progress");
    if (answer->kind == ANSWER_CALL) {
        put_text(out, answer, done);
        json_put_text(out, "call_id", "call_canned");
        json_put_string(out, "name", buf_slice(&answer->tool));
    } else {
        json_open_array(out, "content");
        if (done)
            put_part(out, NULL, answer, done);
        json_close_array(out);
        json_put_text(out, "role", "assistant");
    }
    json_close_object(out);
}

static void put_reasoning(struct buf *out, const char *key) {
    json_put_raw(out, key,
                 S("{\"id\":\"rs_" ID_TAIL "\",\"type\":\"reasoning\",\"summary\":[],"
                   "\"encrypted_content\":\""));
    for (int block = 0; block < ENCRYPTED_BLOCKS; block++)
        buf_add_text(out, ID_TAIL);
    buf_add_text(out, "\"}");
}

static void put_usage(struct buf *out, const struct answer *answer, const char *input_name,
                      const char *output_name) {
    int64_t words = 0;
    for (struct slice text = buf_slice(&answer->text); text.size; take_word(&text))
        words++;
    json_put_int(out, input_name, (int64_t)answer->input_tokens);
    json_put_int(out, output_name, words);
    json_put_int(out, "total_tokens", (int64_t)answer->input_tokens + words);
}

static void put_response(struct buf *out, const char *key, const struct answer *answer, bool done) {
    json_open_object(out, key);
    json_put_text(out, "id", "resp_" ID_TAIL);
    json_put_text(out, "status", done ? "completed" : "in_progress");
    json_put_raw(out, NULL, slice_of(settings));
    if (done) {
        json_open_array(out, "output");
        if (answer->reasons)
            put_reasoning(out, NULL);
        put_item(out, NULL, answer, done);
        json_close_array(out);
        json_open_object(out, "usage");
        put_usage(out, answer, "input_tokens", "output_tokens");
        json_put_raw(out, "input_tokens_details", S("{\"cached_tokens\":0}"));
        json_put_raw(out, "output_tokens_details", S("{\"reasoning_tokens\":0}"));
        json_close_object(out);
    } else {
        json_put_raw(out, NULL, S("\"output\":[],\"usage\":null"));
    }
    json_close_object(out);
}

void wire_add_response(struct buf *out, const struct answer *answer) {
    put_response(out, NULL, answer, true);
}

void wire_add_completion(struct buf *out, const struct answer *answer) {
    buf_add_text(out, "{\"id\":\"chatcmpl-canned\",\"object\":\"chat.completion\","
                      "\"created\":1767225600,\"model\":\"canned-stand-in\",\"choices\":[{"
                      "\"index\":0,\"message\":{\"role\":\"assistant\"");
    json_put_string(out, "content", buf_slice(&answer->text));
    buf_add_text(out, ",\"refusal\":null},\"logprobs\":null,\"finish_reason\":\"stop\"}]");
    json_open_object(out, "usage");
    put_usage(out, answer, "prompt_tokens", "completion_tokens");
    buf_add_text(out, "}}");
}

struct events {
    struct buf *out;
    const struct answer *answer;
    struct stream_position *position;
};

static void open_event(const struct events *events, const char *name) {
    buf_printf(events->out, "event: response.%s\ndata: {\"type\":\"response.%s\"", name, name);
}

static void close_event(const struct events *events) {
    json_put_int(events->out, "sequence_number", events->position->events_sent++);
    buf_add_text(events->out, "}\n\n");
}

static void open_content_event(const struct events *events, const char *name) {
    open_event(events, name);
    json_put_text(events->out, "item_id", shapes[events->answer->kind].item_id);
    json_put_int(events->out, "output_index", events->answer->reasons);
    if (events->answer->kind != ANSWER_CALL)
        json_put_int(events->out, "content_index", 0);
}

static void add_response_event(const struct events *events, const char *name, bool done) {
    open_event(events, name);
    put_response(events->out, "response", events->answer, done);
    close_event(events);
}

static void add_reasoning_event(const struct events *events, const char *name) {
    open_event(events, name);
    json_put_int(events->out, "output_index", 0);
    put_reasoning(events->out, "item");
    close_event(events);
}

static void add_item_event(const struct events *events, const char *name, bool done) {
    open_event(events, name);
    json_put_int(events->out, "output_index", events->answer->reasons);
    put_item(events->out, "item", events->answer, done);
    close_event(events);
}

static void add_part_event(const struct events *events, const char *name, bool done) {
    if (events->answer->kind == ANSWER_CALL)
        return;
    open_content_event(events, name);
    put_part(events->out, "part", events->answer, done);
    close_event(events);
}

static void add_opening(const struct events *events) {
    add_response_event(events, "created", false);
    add_response_event(events, "in_progress", false);
    if (events->answer->reasons) {
        add_reasoning_event(events, "output_item.added");
        add_reasoning_event(events, "output_item.done");
    }
    add_item_event(events, "output_item.added", false);
    add_part_event(events, "content_part.added", false);
}

static void add_closing(const struct events *events) {
    open_content_event(events, shapes[events->answer->kind].done_event);
    put_text(events->out, events->answer, true);
    close_event(events);
    add_part_event(events, "content_part.done", true);
    add_item_event(events, "output_item.done", true);
    add_response_event(events, "completed", true);
}

static struct slice next_word(const struct answer *answer, struct stream_position *position) {
    struct slice rest = slice_skip(buf_slice(&answer->text), position->text_sent);
    struct slice word = take_word(&rest);
    position->text_sent += word.size;
    return word;
}

bool wire_add_events(struct buf *out, const struct answer *answer,
                     struct stream_position *position) {
    const struct events events = {out, answer, position};
    if (!position->events_sent)
        add_opening(&events);

    struct slice word = next_word(answer, position);
    open_content_event(&events, shapes[answer->kind].delta_event);
    json_put_string(out, "delta", word);
    put_logprobs(out, answer, word);
    close_event(&events);

    if (position->text_sent < answer->text.size)
        return true;
    add_closing(&events);
    return false;
}

static void open_chunk(struct buf *out) {
    buf_add_text(out, "data: {\"id\":\"chatcmpl-canned\",\"object\":\"chat.completion.chunk\","
                      "\"created\":1767225600,\"model\":\"canned-stand-in\","
                      "\"service_tier\":\"default\",\"system_fingerprint\":null,\"choices\":[");
}

bool wire_add_chunks(struct buf *out, const struct answer *answer,
                     struct stream_position *position) {
    open_chunk(out);
    buf_add_text(out, "{\"index\":0,\"delta\":{");
    if (!position->text_sent)
        json_put_text(out, "role", "assistant");
    json_put_string(out, "content", next_word(answer, position));
    buf_add_text(out, "},\"logprobs\":null,\"finish_reason\":null}],\"usage\":null}\n\n");
    if (position->text_sent < answer->text.size)
        return true;
    open_chunk(out);
    buf_add_text(out, "{\"index\":0,\"delta\":{},\"logprobs\":null,\"finish_reason\":\"stop\"}],"
                      "\"usage\":null}\n\n");
    open_chunk(out);
    json_close_array(out);
    json_open_object(out, "usage");
    put_usage(out, answer, "prompt_tokens", "completion_tokens");
    buf_add_text(out, "}}\n\ndata: [DONE]\n\n");
    return false;
}
