/* Runs every case in tests/cases, whose README.md describes them. */
#include "unit/test.h"

#include <glob.h>

#include "base/file.h"
#include "translate/reply/upstream_error.h"
#include "translate/request/fields.h"
#include "unit/translate/client.h"
#include "unit/translate/server.h"
#include "json/write.h"

enum { DIALECTS_TRIED = 24 };

static const char BASE_REQUEST[] =
    "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"Hi\"}]}";
static const char BASE_UPSTREAM[] = "{\"model\":\"m\",\"store\":false,\"input\":[{\"type\":"
                                    "\"message\",\"role\":\"user\",\"content\":\"Hi\"}]}";
static const char BASE_REPLY[] =
    "{\"id\":\"resp_1\",\"created_at\":1700000000,\"model\":\"m-1\",\"status\":\"completed\"}";

static struct arena arena; /* holds the cases, and all that is parsed to check them */
static VEC(struct CMUnitTest) tests;

/* Frees the text. */
static const json *parse(struct buf *text) {
    struct json_error error;
    const json *value = json_parse(&arena, arena_copy(&arena, buf_slice(text)), &error);
    if (!value)
        fail_msg("%s at byte %zu of %s", error.cause, error.offset, buf_text(text));
    buf_free(text);
    return value;
}

/* Members of `own` replace those of `base`; a null one removes it. */
static void lay_over(const char *base, const json *own, struct buf *out) {
    const json *defaults = json_parse(&arena, slice_of(base), NULL);
    json_open_object(out, NULL);
    JSON_EACH(member, defaults) {
        if (!json_member(own, json_key(member))) {
            json_put_name(out, json_key(member));
            buf_add(out, json_raw(member));
        }
    }
    JSON_EACH(member, own) {
        if (json_is_set(member) || !json_member(defaults, json_key(member))) {
            json_put_name(out, json_key(member));
            json_put_compact(out, NULL, member);
        }
    }
    json_close_object(out);
}

/* Members may come in any order; numbers must be spelt alike. */
static bool same(const json *a, const json *b) {
    if (json_kind(a) != json_kind(b) || json_count(a) != json_count(b))
        return false;
    if (json_kind(a) == JSON_STRING)
        return slice_equal(json_text(&arena, a), json_text(&arena, b));
    const json *other = json_first(b);
    JSON_EACH(item, a) {
        if (!same(item, json_kind(a) == JSON_OBJECT ? json_member(b, json_key(item)) : other))
            return false;
        other = json_next(other);
    }
    return json_kind(a) >= JSON_ARRAY || slice_equal(json_raw(a), json_raw(b));
}

static void assert_same(const json *expected, const json *actual) {
    if ((json_is_set(expected) || json_is_set(actual)) && !same(expected, actual))
        fail_msg("\nexpected %.*s\n but got %.*s", SLICE_ARGS(json_raw(expected)),
                 SLICE_ARGS(json_raw(actual)));
}

static const char *text_of(const json *string) {
    return arena_copy(&arena, json_text(&arena, string)).data;
}

static void assert_error(const json *expected, int status, const json *actual) {
    if (!expected)
        fail_msg("unexpected error %.*s", SLICE_ARGS(json_raw(actual)));
    assert_int_equal(status, json_int(json_get(expected, "status"), 400));
    JSON_EACH(member, expected) {
        const json *given = json_member(actual, json_key(member));
        bool is_quoted =
            slice_is(json_key(member), "message") && strstr(text_of(given), text_of(member));
        if (!is_quoted && !slice_is(json_key(member), "status"))
            assert_same(member, given);
    }
}

static void assert_api_error(const json *expected, struct api_error *error) {
    struct buf text = {0};
    api_error_write(error, &text);
    assert_error(expected, error->status, json_get(parse(&text), "error"));
    api_error_free(error);
}

static void assert_answer(const json *test, int status, const json *answer) {
    if (status != 200 || json_get(test, "error")) {
        assert_error(json_get(test, "error"), status, json_get(answer, "error"));
        return;
    }
    const json *expected = json_get(test, "answer");
    const json *choices = json_get(answer, "choices");
    assert_same(expected, json_kind(expected) == JSON_ARRAY ? choices : json_first(choices));
    JSON_EACH(member, json_get(test, "envelope"))
        assert_same(member, json_member(answer, json_key(member)));
}

/* Checks the answer for a plain and a streaming client, with the input whole and in pieces. */
static void replay(const json *test, struct reply_spec spec, const struct slice *bodies) {
    const size_t read_sizes[] = {0, 1, 90};
    for (size_t round = 0; round < 2 * COUNT_OF(read_sizes); round++) {
        struct buf output = {0};
        struct buf answer = {0};
        spec.stream = spec.include_usage = round % 2;
        int status = client_receive(
            &spec, (struct delivery){bodies, read_sizes[round / 2], round, .options.now = 1},
            &output);
        const char *fault = client_assemble(&spec, buf_slice(&output), &answer);
        if (fault)
            fail_msg("broken rule: %s\n%s", fault, buf_text(&output));
        assert_answer(test, status, parse(&answer));
        buf_free(&output);
    }
}

/* A string stands for itself, and anything else for an event with that data. */
static struct slice write_events(const json *events) {
    struct buf text = {0};
    JSON_EACH(event, events) {
        if (json_kind(event) == JSON_STRING) {
            buf_add(&text, json_text(&arena, event));
        } else {
            buf_add_text(&text, "data: ");
            json_put_compact(&text, NULL, event);
            buf_add_text(&text, "\n\n");
        }
    }
    struct slice kept = arena_copy(&arena, buf_slice(&text));
    buf_free(&text);
    return kept;
}

/* Each reply as an object if `dialect` is NULL, or else as a stream. */
static void write_bodies(const json *test, const struct dialect *dialect, struct slice *bodies) {
    const json *replies = json_get(test, "reply");
    bool several = json_kind(replies) == JSON_ARRAY;
    if (!replies)
        *bodies = write_events(json_get(test, "events"));
    for (const json *own = several ? json_first(replies) : replies; own;
         own = several ? json_next(own) : NULL) {
        struct buf text = {0};
        lay_over(BASE_REPLY, own, &text);
        const json *response = parse(&text);
        if (dialect)
            server_stream(response, *dialect, &text);
        *bodies++ = dialect ? arena_copy(&arena, buf_slice(&text)) : json_raw(response);
        buf_free(&text);
    }
}

static void check_output(const json *test, const struct reply_spec *spec,
                         const struct slice *bodies) {
    struct buf output = {0};
    struct buf expected = {0};
    const json *exact = json_get(test, "output");
    if (spec->stream)
        buf_add(&expected, write_events(exact));
    else
        json_put_compact(&expected, NULL, exact);
    client_receive(spec, (struct delivery){.bodies = bodies, .options.now = 1}, &output);
    assert_string_equal(buf_text(&output), buf_text(&expected));
    buf_free(&output);
    buf_free(&expected);
}

static void check_replies(const json *test, const struct reply_spec *spec) {
    struct slice bodies[MAX_CHOICES] = {{0}};
    bool needs_deltas = json_is_true(json_get(test, "needs_deltas"));
    write_bodies(test, &(struct dialect){0}, bodies);
    if (json_get(test, "output")) {
        check_output(test, spec, bodies);
        return;
    }
    replay(test, *spec, bodies);
    for (uint64_t round = 0, seed = 1; json_get(test, "reply") && round < DIALECTS_TRIED; round++) {
        struct dialect dialect = dialect_at_random(&seed);
        write_bodies(test, round ? &dialect : NULL, bodies);
        if (!needs_deltas || (round && dialect.omits != OMITS_DELTAS))
            replay(test, *spec, bodies);
    }
}

static void check_upstream(const json *test, const struct translation *translation) {
    struct buf text = {0};
    rope_flatten(&translation->body, &text);
    const json *sent = parse(&text);
    lay_over(translation->is_for_chat ? BASE_REQUEST : BASE_UPSTREAM, json_get(test, "upstream"),
             &text);
    const json *expected = parse(&text);
    if (json_get(test, "upstream"))
        assert_same(expected, sent);
    JSON_EACH(renamed, json_get(test, "params")) {
        buf_set(&text, json_key(renamed));
        translation_rename_param(translation, &text);
        assert_string_equal(buf_text(&text), text_of(renamed));
    }
    buf_free(&text);
}

static unsigned index_of(const json *name, const char *const *names) {
    unsigned at = 0;
    while (name && names[at] && !json_is(name, names[at]))
        at++;
    assert_non_null(names[at]);
    return at;
}

static struct capabilities capabilities_of(const json *options) {
    struct capabilities capabilities = {
        .native = field_set_of(json_escaped(json_get(options, "native"))),
        .chat_only = field_set_of(json_escaped(json_get(options, "chat_only"))),
        .dropped = field_set_of(json_escaped(json_get(options, "dropped")))};
    if (json_get(options, "extra_fields"))
        capabilities.extra_fields = text_of(json_get(options, "extra_fields"));
    JSON_EACH(name, json_get(options, "reserved_names"))
        capabilities.reserved_names |= name_filter_of(json_escaped(name));
    JSON_EACH(name, json_get(options, "missing_efforts"))
        for (enum effort each = EFFORT_NONE; each < EFFORT_COUNT; each++)
            capabilities.missing_efforts |= json_is(name, effort_name(each)) ? effort_bit(each) : 0;
    JSON_EACH(quirk, json_get(options, "quirks")) {
#define QUIRK(name, words) capabilities.quirks |= json_is(quirk, #name) ? QUIRK_##name : 0U;
#include "translate/quirks.def"
#undef QUIRK
    }
    return capabilities;
}

static bool translate(const json *test, struct chat_request *request, struct translation *out,
                      struct api_error *error) {
    const json *given = json_get(test, "options");
    struct request_options options = {
        .loss = index_of(json_get(given, "loss"),
                         (const char *const[]){"default", "refuse", "drop", "chat", NULL}),
        .form = index_of(json_get(given, "form"),
                         (const char *const[]){"as_asked", "stream", "object", NULL}),
        .capabilities = capabilities_of(given),
        .renamed = json_is_true(json_get(given, "renamed")),
        .reasons_least = json_is_true(json_get(given, "reasons_least")),
        .reasoning_allowance = json_int(json_get(given, "reasoning_allowance"), 0),
        .may_use_chat = json_is_true(json_get(given, "may_use_chat")),
        .ask_for_reasoning = json_is_true(json_get(given, "ask_for_reasoning")),
    };
    struct buf body = {0};
    if (json_kind(json_get(test, "request")) == JSON_STRING)
        buf_add(&body, json_text(&arena, json_get(test, "request")));
    else
        lay_over(BASE_REQUEST, json_get(test, "request"), &body);
    if (!chat_request_parse(request, &body, error))
        return false;
    if (json_get(given, "add"))
        chat_request_add(request, json_raw(json_get(given, "add")));
    if (json_is_true(json_get(given, "for_chat")))
        return translate_for_chat(request, &options, out, error);
    return translate_request(request, &options, out, error);
}

static void run_case(void **state) {
    static const char *const keys[] = {
        "request", "options",      "upstream", "changes", "params",   "error",  "reply",
        "events",  "needs_deltas", "http",     "answer",  "envelope", "output", NULL};
    const json *test = *state;
    const json *http = json_get(test, "http");
    bool has_reply = json_get(test, "reply") || json_get(test, "events");
    JSON_EACH(member, test)
        assert_true(slice_is_among(json_key(member), keys));
    struct chat_request request;
    struct translation translation = {0};
    struct api_error error = {0};
    bool ok = translate(test, &request, &translation, &error);
    struct buf report = {0};
    changes_write(&translation.changes, &report);
    if (json_get(test, "upstream") || json_get(test, "changes"))
        assert_string_equal(buf_text(&report), text_of(json_get(test, "changes")));
    if (ok)
        check_upstream(test, &translation);
    if (ok && http)
        upstream_error_from_http((int)json_int(json_get(http, "status"), 0),
                                 slice_of(text_of(json_get(http, "body"))), &error);
    if (ok && has_reply)
        check_replies(test, &translation.spec);
    else if (error.status || json_get(test, "error"))
        assert_api_error(json_get(test, "error"), &error);
    buf_free(&report);
    translation_free(&translation);
    chat_request_free(&request);
}

TEST(every_row_of_the_field_table_has_a_case) {
    for (size_t row = 0; row < field_mapping_count; row++) {
        bool found = false;
        VEC_EACH(test, &tests)
            found |= json_is_set(
                json_member(json_get(test->initial_state, "request"), field_mappings[row].chat));
        if (!found)
            fail_msg("no request in tests/cases has '%s'", field_mappings[row].chat.data);
    }
}

int main(void) {
    glob_t files;
    assert_int_equal(glob("tests/cases/*.json", 0, NULL, &files), 0);
    for (size_t at = 0; at < files.gl_pathc; at++) {
        struct buf text = {0};
        assert_true(file_read(files.gl_pathv[at], SIZE_MAX, &text));
        JSON_EACH(test, parse(&text))
            VEC_PUSH(&tests, (struct CMUnitTest){.name = arena_copy(&arena, json_key(test)).data,
                                                 .test_func = run_case,
                                                 .initial_state = (void *)test});
    }
    globfree(&files);
    VEC_PUSH(&tests, (struct CMUnitTest)cmocka_unit_test(every_row_of_the_field_table_has_a_case));
    return _cmocka_run_group_tests("cases", tests.items, tests.count, NULL, NULL);
}
