#include "migrate/compare/grading/expected.h"

#include <unicase.h>

#include "base/vec.h"
#include "migrate/compare/reply.h"
#include "migrate/compare/text/prose.h"
#include "schema/equal.h"
#include "json/copy.h"
#include "json/write.h"

enum { MIN_FREE_TEXT_WORDS = 9 };

/* A choice in results.jsonl has the name and arguments in the call itself. A Chat message has them
 * under `function`. */
static struct slice call_text(struct arena *arena, const json *call) {
    const json *function = json_get(call, "function") ? json_get(call, "function") : call;
    const json *arguments = json_get(function, "arguments");
    const json *parsed = json_parse(arena, json_text(arena, arguments), NULL);
    struct buf text = {0};
    json_open_object(&text, NULL);
    json_put_value(&text, "name", json_get(function, "name"));
    json_put_copy(&text, "arguments", parsed ? parsed : arguments,
                  &(struct json_copier){.sort_keys = true});
    json_close_object(&text);
    return arena_take(arena, &text);
}

static int by_text(const void *a, const void *b) {
    return slice_order(*(const struct slice *)a, *(const struct slice *)b);
}

struct slice answer_of(struct arena *arena, const json *message) {
    struct buf text = {0};
    VEC(struct slice) calls = {0};
    JSON_EACH(call, json_get(message, "tool_calls"))
        VEC_PUSH(&calls, call_text(arena, call));
    if (json_is_set(json_get(message, "function_call")))
        VEC_PUSH(&calls, call_text(arena, json_get(message, "function_call")));
    if (!calls.items) {
        add_text_of(&text, arena, json_get(message, "content"));
        return arena_take(arena, &text);
    }
    qsort(calls.items, calls.count, sizeof *calls.items, by_text);
    json_open_array(&text, NULL);
    VEC_EACH(call, &calls)
        json_put_raw(&text, NULL, *call);
    json_close_array(&text);
    alloc_free(calls.items);
    return arena_take(arena, &text);
}

struct slice expected_text(struct arena *arena, const json *expected) {
    if (json_count(expected) == 1 && json_kind(expected) == JSON_ARRAY &&
        json_kind(json_first(expected)) == JSON_STRING)
        expected = json_first(expected);
    return json_kind(expected) == JSON_STRING                 ? json_text(arena, expected)
           : json_is(json_get(expected, "role"), "assistant") ? answer_of(arena, expected)
                                                              : json_raw(expected);
}

struct slice answer_extract(const struct regex *pattern, struct slice answer) {
    if (!pattern)
        return slice_trim(answer);
    struct slice last = S("");
    struct regex_scan scan = regex_scan(pattern, answer);
    while (regex_next(&scan))
        last = scan.found;
    regex_end(&scan);
    return slice_trim(last);
}

static bool is_same_text(struct slice a, struct slice b, bool ignores_case) {
    int order = 1;
    if (ignores_case)
        u8_casecmp((const uint8_t *)a.data, a.size, (const uint8_t *)b.data, b.size, NULL,
                   UNINORM_NFC, &order);
    else
        u8_normcmp((const uint8_t *)a.data, a.size, (const uint8_t *)b.data, b.size, UNINORM_NFC,
                   &order);
    return order == 0;
}

/* Plain text is compared ignoring case. A JSON object or array is compared by value, and case
 * matters. */
static bool is_equal(struct arena *arena, struct slice expected, struct slice answer) {
    const json *left = json_parse(arena, expected, NULL);
    const json *right = json_parse(arena, answer, NULL);
    if (json_kind(left) < JSON_ARRAY && is_same_text(slice_trim(expected), answer, true))
        return true;
    if (!left || !right)
        return false;
    struct buf values[2] = {0};
    json_add_canonical(&values[0], left);
    json_add_canonical(&values[1], right);
    bool is_same = is_same_text(buf_slice(&values[0]), buf_slice(&values[1]), false);
    buf_free(&values[0]);
    buf_free(&values[1]);
    return is_same;
}

/* The expected text may be the bare answer, or a whole reply from which the pattern extracts the
 * answer. */
static bool matches(const json *expected, const struct regex *pattern, struct slice extracted) {
    struct arena arena = {0};
    struct slice text = expected_text(&arena, expected);
    bool is_match = is_equal(&arena, text, extracted) ||
                    (pattern && is_equal(&arena, answer_extract(pattern, text), extracted));
    arena_free(&arena);
    return is_match;
}

bool expected_matches(const json *expected, const struct regex *pattern, struct slice extracted) {
    if (pattern && !extracted.size)
        return false;
    bool is_match = matches(expected, pattern, extracted);
    JSON_EACH(option, json_kind(expected) == JSON_ARRAY ? expected : NULL)
        is_match |= json_kind(option) == JSON_STRING && matches(option, pattern, extracted);
    return is_match;
}

static bool has_free_text(struct arena *arena, struct slice text) {
    const json *value = json_parse(arena, text, NULL);
    JSON_EACH(child, value)
        if (has_free_text(arena, json_kind(child) == JSON_STRING ? json_text(arena, child)
                                                                 : json_raw(child)))
            return true;
    struct prose prose = prose_of(arena, json_kind(value) >= JSON_ARRAY ? S("") : text);
    size_t words = 0;
    for (size_t at = 0; at < prose.count; at++)
        words += prose.terms[at].kind == TERM_WORD || prose.terms[at].kind == TERM_NAME;
    return words >= MIN_FREE_TEXT_WORDS;
}

bool expected_is_free_text(const json *expected) {
    struct arena arena = {0};
    bool is_free = has_free_text(&arena, expected_text(&arena, expected));
    arena_free(&arena);
    return is_free;
}
