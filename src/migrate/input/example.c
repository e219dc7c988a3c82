#include "migrate/input/example.h"

#include "translate/request/fields.h"
#include "json/write.h"

/* The object that has the example's messages and tools. */
static const json *body_of(const json *record) {
    if (json_get(record, "messages"))
        return record;
    if (json_kind(json_get(record, "item")) == JSON_OBJECT)
        record = json_get(record, "item");
    const json *input = json_get(record, "input");
    return json_get(input, "messages") ? input : record;
}

/* A list of messages, the text of one user message, or NULL. */
static const json *prompt_of(const json *body) {
    const json *messages = json_get(body, "messages");
    if (messages)
        return json_kind(messages) == JSON_ARRAY ? messages : NULL;
    const json *input = json_get(body, "input");
    /* A string under "input" is the prompt only in an eval, which has "ideal". In other data sets
     * it is just a part of the prompt. */
    bool is_prompt = json_kind(input) == JSON_STRING
                         ? json_get(body, "ideal") != NULL
                         : json_kind(input) == JSON_ARRAY && json_get(json_first(input), "role");
    return is_prompt ? input : NULL;
}

bool is_example(const json *record) {
    const json *body = body_of(record);
    return !json_is_set(json_get(record, "model")) && !json_is_set(json_get(body, "model")) &&
           prompt_of(body);
}

const json *example_answer(const json *example) {
    const json *body = body_of(example);
    if (json_is_set(json_get(body, "ideal")))
        return json_get(body, "ideal");
    const json *answer = NULL;
    JSON_EACH(message, prompt_of(body)) {
        if (!json_is(json_get(message, "role"), "assistant"))
            answer = NULL;
        else if (!answer)
            answer = message;
    }
    return answer ? answer : json_first(json_get(example, "preferred_output"));
}

/* Writes the messages, without the assistant messages at the end. Returns whether any were left. */
static bool put_messages(struct buf *out, const json *messages) {
    static const char *const training_only[] = {"weight", NULL};
    size_t start = out->size;
    size_t answer = start;
    JSON_EACH(message, messages) {
        if (json_kind(message) == JSON_OBJECT) {
            json_open_object(out, NULL);
            json_put_members_except(out, message, training_only);
            json_close_object(out);
        } else {
            json_put_compact(out, NULL, message);
        }
        if (!json_is(json_get(message, "role"), "assistant"))
            answer = out->size;
    }
    out->size = answer;
    return answer > start;
}

static bool is_chat_field(struct slice name) {
    /* The proxy knows these as fields, but data sets use them for their own labels. */
    static const char *const labels[] = {"input",    "instructions", "reasoning",  "text",
                                         "metadata", "prediction",   "background", NULL};
    return field_mapping_find(name) && !slice_is_among(name, labels);
}

bool example_write_request(const json *example, const char *model, struct buf *out,
                           struct buf *labels) {
    const json *body = body_of(example);
    const json *prompt = prompt_of(body);
    bool is_text = json_kind(prompt) == JSON_STRING;
    json_open_object(out, NULL);
    json_put_text(out, "model", model);
    json_open_array(out, "messages");
    if (is_text) {
        json_open_object(out, NULL);
        json_put_text(out, "role", "user");
        json_put_value(out, "content", prompt);
        json_close_object(out);
    }
    bool has_prompt = is_text || put_messages(out, prompt);
    json_close_array(out);
    JSON_EACH(member, body) {
        if (member == prompt || !json_is_set(member))
            continue;
        if (is_chat_field(json_key(member))) {
            json_put_name(out, json_key(member));
            json_put_compact(out, NULL, member);
        } else {
            buf_add(labels, json_key(member));
            buf_add_char(labels, '\0');
        }
    }
    json_close_object(out);
    return has_prompt;
}
