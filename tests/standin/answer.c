#include "answer.h"

#include "base/alloc.h"
#include "json/write.h"

#define CANNED "This canned answer comes from the stand-in upstream, not from a model."

enum { DEMO_GAP_MS = 60, MAX_WORDS = 1000000 };

struct slice take_word(struct slice *text) {
    struct slice rest = slice_skip(*text, 1);
    struct slice word = slice_head(*text, 1 + slice_take_until(&rest, ' ').size);
    *text = slice_skip(*text, word.size);
    return word;
}

/* Writes a value that fits a plain JSON Schema. */
static void put_example(struct buf *out, const json *schema) {
    const json *type = json_get(schema, "type");
    if (json_kind(type) == JSON_ARRAY)
        type = json_first(type);
    if (json_first(json_get(schema, "enum"))) {
        json_put_compact(out, NULL, json_first(json_get(schema, "enum")));
    } else if (json_is(type, "string")) {
        json_put_text(out, NULL, "canned by the stand-in");
    } else if (json_is(type, "integer") || json_is(type, "number")) {
        json_put_int(out, NULL, 1);
    } else if (json_is(type, "boolean")) {
        json_put_bool(out, NULL, true);
    } else if (json_is(type, "array")) {
        json_open_array(out, NULL);
        put_example(out, json_get(schema, "items"));
        json_close_array(out);
    } else {
        json_open_object(out, NULL);
        JSON_EACH(property, json_get(schema, "properties")) {
            json_put_name(out, json_key(property));
            put_example(out, property);
        }
        json_close_object(out);
    }
}

static void choose(struct answer *answer, struct arena *arena, const json *request) {
    const json *last = json_get(request, "input");
    JSON_EACH(item, json_get(request, "input"))
        last = item;
    const json *tool = json_first(json_get(request, "tools"));
    const json *format = json_get(json_get(request, "text"), "format");

    if (json_is(json_get(last, "type"), "function_call_output")) {
        buf_add_text(&answer->text, CANNED " The tool said: ");
        buf_add(&answer->text, json_text(arena, json_get(last, "output")));
    } else if (slice_contains_nocase(json_raw(last), "refuse")) {
        answer->kind = ANSWER_REFUSAL;
        buf_add_text(&answer->text, "I can't help with that. " CANNED);
    } else if (json_is(json_get(tool, "type"), "function") &&
               !json_is(json_get(request, "tool_choice"), "none")) {
        answer->kind = ANSWER_CALL;
        buf_add(&answer->tool, json_text(arena, json_get(tool, "name")));
        put_example(&answer->text, json_get(tool, "parameters"));
    } else if (format && !json_is(json_get(format, "type"), "text")) {
        put_example(&answer->text, json_get(format, "schema"));
    } else {
        buf_add_text(&answer->text, CANNED);
    }
}

bool answer_from_request(struct answer *answer, struct slice body) {
    struct arena arena = {0};
    const json *request = json_parse(&arena, body, NULL);
    bool valid = json_kind(request) == JSON_OBJECT;
    if (valid) {
        answer->stream = json_is_true(json_get(request, "stream"));
        answer->gap_ms = DEMO_GAP_MS;
        choose(answer, &arena, request);
    }
    arena_free(&arena);
    return valid;
}

static void add_words(struct buf *out, uint64_t count) {
    struct slice rest = S(CANNED);
    for (; count; count--) {
        if (!rest.size)
            rest = S(" " CANNED);
        buf_add(out, take_word(&rest));
    }
}

bool answer_from_spec(struct answer *answer, struct slice spec) {
    uint64_t words = 0;
    bool is_json = false;
    while (spec.size) {
        struct slice value = slice_take_until(&spec, ' ');
        struct slice name = slice_take_until(&value, '=');
        uint64_t number = 0;
        if (!slice_to_uint(value, &number))
            return false;
        if (slice_is(name, "words"))
            words = MIN(number, MAX_WORDS);
        else if (slice_is(name, "stream"))
            answer->stream = number;
        else if (slice_is(name, "gap"))
            answer->gap_ms = number;
        else if (slice_is(name, "logprobs"))
            answer->logprobs = number;
        else if (slice_is(name, "reasons"))
            answer->reasons = number;
        else if (slice_is(name, "chat_only"))
            answer->chat_only = number;
        else if (slice_is(name, "json"))
            is_json = number;
        else if (slice_is(name, "call"))
            answer->kind = number ? ANSWER_CALL : ANSWER_TEXT;
        else
            return false;
    }
    bool calls = answer->kind == ANSWER_CALL;
    buf_add_text(&answer->tool, calls ? "note" : "");
    buf_add_text(&answer->text, calls || is_json ? "{\"text\":\"" : "");
    add_words(&answer->text, words);
    buf_add_text(&answer->text, calls || is_json ? "\"}" : "");
    return true;
}

void answer_free(struct answer *answer) {
    buf_free(&answer->text);
    buf_free(&answer->tool);
    *answer = (struct answer){0};
}
