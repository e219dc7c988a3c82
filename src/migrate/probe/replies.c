/* Experiments on kinds of input, and on the form of the reply. */
#include "migrate/probe/experiments.h"

#include "schema/validate.h"

#define GREETING "Say hello."

/* 64 by 64 pixels: green on the left and yellow on the right. */
#define PICTURE                                                                                    \
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAT0lEQVR42u3PMQ0AAAgDsP" \
    "mXgskhgYuvSQ00mbxqf0VAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBA4LIWcEE8wE" \
    "12OwAAAABJRU5ErkJggg=="

#define SCHEMA                                                                                     \
    "{\"type\":\"object\",\"properties\":{\"mood\":{\"type\":\"string\",\"enum\":[\"q7\",\"z3\"]}" \
    "},\"required\":[\"mood\"],\"additionalProperties\":false}"

struct evidence try_text(struct experiments *e) {
    e->plain = ASK(e, .prompt = GREETING);
    return e->plain->text.size ? seen(e->plain, "The model answered.") : no_text(e->plain);
}

static struct evidence look_for_usage(const struct answer *answer) {
    if (!answer || !answer->ok)
        return unclear(NULL, "There was no reply to look at.");
    if (json_int(json_get(answer->usage, "prompt"), 0) > 0 &&
        json_int(json_get(answer->usage, "completion"), 0) > 0)
        return seen(answer, "The reply counted its tokens.");
    return answer->text.size ? absent(answer, "The reply had no token counts.") : no_text(answer);
}

struct evidence try_usage(struct experiments *e) {
    return look_for_usage(e->plain);
}

struct evidence try_stream(struct experiments *e) {
    const struct answer *answer = e->streamed =
        ASK(e, GREETING, .fields = "\"stream\":true,\"stream_options\":{\"include_usage\":true}");
    if (!answer->is_stream)
        return absent(answer, "The reply was not a stream.");
    return answer->text.size ? seen(answer, "The text came as a whole stream.") : no_text(answer);
}

struct evidence try_stream_usage(struct experiments *e) {
    return look_for_usage(e->streamed);
}

struct evidence try_system_message(struct experiments *e) {
    const struct answer *answer = ASK(
        e, .messages = "[{\"role\":\"system\",\"content\":\"The fruit of the day is kumquat.\"},"
                       "{\"role\":\"user\",\"content\":\"What is the fruit of the day?\"}]");
    if (slice_contains_nocase(answer->text, "kumquat"))
        return seen(answer, "The model repeated a word from the system message.");
    return unclear(answer, "The request was accepted, but the model did not repeat the word.");
}

struct evidence try_image(struct experiments *e) {
    const struct answer *answer = ASK(
        e, .messages = "[{\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":\"Name the "
                       "two colours in this picture, in English.\"},{\"type\":\"image_url\","
                       "\"image_url\":{\"detail\":\"low\",\"url\":\"" PICTURE "\"}}]}]");
    struct slice text = answer->text;
    /* A model that cannot see the image may guess by listing many colours. The image has no blue,
     * so an answer with blue counts as a guess. */
    if (slice_contains_nocase(text, "green") && slice_contains_nocase(text, "yellow") &&
        !slice_contains_nocase(text, "blue"))
        return seen(answer, "The model named the picture's colours.");
    return unclear(answer,
                   "The request was accepted, but the model did not name the picture's colours.");
}

/* The prompt asks for prose, so a JSON reply shows that the format was enforced. If the server
 * ignores the format, the request is sent a second time, because the proxy learns from the first
 * reply and then asks in another way. */
static struct evidence try_format(struct experiments *e, const char *fields, struct slice schema) {
    const char *prompt = "In one plain sentence of prose, say what JSON is.";
    const struct answer *answer = ASK(e, prompt, .fields = fields);
    bool was_ignored = answer->ok && answer_reports(answer, "response_format", FATE_DROPPED);
    if (was_ignored)
        answer = ASK(e, prompt, .fields = fields);
    if (!answer->text.size)
        return no_text(answer);
    struct arena arena = {0};
    const json *value = json_parse(&arena, answer->text, NULL);
    bool conforms = value && schema_validate(json_parse(&arena, schema, NULL), value, NULL);
    arena_free(&arena);
    if (conforms && was_ignored)
        return seen(answer, "The first reply ignored the format. The second had the format.");
    if (conforms)
        return seen(answer, "The reply had the format, though the prompt asked for prose.");
    if (answer->hit_limit && slice_starts_with(answer->text, "{"))
        return unclear(answer, "The reply began as JSON, but reached the token limit.");
    return absent(answer, "The reply did not have the format.");
}

struct evidence try_schema(struct experiments *e) {
    return try_format(e,
                      "\"response_format\":{\"type\":\"json_schema\",\"json_schema\":{\"name\":"
                      "\"probe\",\"strict\":true,\"schema\":" SCHEMA "}}",
                      S(SCHEMA));
}

struct evidence try_json_mode(struct experiments *e) {
    return try_format(e, "\"response_format\":{\"type\":\"json_object\"}",
                      S("{\"type\":\"object\"}"));
}

struct evidence try_logprobs(struct experiments *e) {
    const struct answer *answer =
        ASK(e, GREETING, .fields = "\"logprobs\":true,\"top_logprobs\":2");
    const json *choice = json_first(json_get(answer->body, "choices"));
    const json *token = json_first(json_get(json_get(choice, "logprobs"), "content"));
    if (json_kind(json_get(token, "logprob")) != JSON_NUMBER)
        return answer->text.size ? absent(answer, "The reply had no logprobs.") : no_text(answer);
    if (json_is_empty(json_get(token, "top_logprobs")))
        return absent(answer, "The reply had logprobs, but no top_logprobs.");
    return seen(answer, "The reply had logprobs and top_logprobs.");
}
