#include "unit/test.h"

#include "unit/random.h"
#include "unit/translate/client.h"
#include "unit/translate/quoted.h"
#include "unit/translate/server.h"
#include "json/write.h"

enum { MANY = 20000 };

static const char *const words[] = {"a", "b", "ab", " ", "é", "😀", "😁", "\n", "\"", "\\"};

static void put_words(uint64_t *seed, const char *key, size_t most, struct buf *out) {
    struct buf text = {0};
    random_add_pieces(seed, words, COUNT_OF(words), most, &text);
    json_put_string(out, key, buf_slice(&text));
    buf_free(&text);
}

static void put_parts(uint64_t *seed, const char *key, bool of_message, struct buf *out) {
    json_open_array(out, key);
    for (size_t left = random_below(seed, 4); left; left--) {
        bool refuses = of_message && random_below(seed, 6) == 0;
        json_open_object(out, NULL);
        json_put_text(out, "type", refuses ? "refusal" : "output_text");
        put_words(seed, refuses ? "refusal" : "text", 8, out);
        if (of_message && !refuses && random_below(seed, 3) == 0)
            add_quoted(
                out,
                ",'annotations':[{'type':'url_citation','url':'u','start_index':0,'end_index':1}]");
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_item(uint64_t *seed, struct buf *out) {
    static const char *const phases[] = {NULL, "commentary", "final_answer"};
    size_t kind = random_below(seed, 7);
    json_open_object(out, NULL);
    if (kind < 3) {
        add_quoted(out, "'type':'message'");
        json_put_text(out, "phase", phases[kind]);
        put_parts(seed, "content", true, out);
    } else if (kind == 3) {
        add_quoted(out, "'type':'reasoning'");
        put_parts(seed, "content", false, out);
        put_parts(seed, "summary", false, out);
    } else if (kind < 6) {
        add_quoted(out, "'type':'%s','name':'f','call_id':'c%zu'",
                   kind == 4 ? "function_call" : "custom_tool_call", out->size);
        put_words(seed, kind == 4 ? "arguments" : "input", 8, out);
    } else {
        add_quoted(out, "'type':'web_search_call'");
    }
    json_close_object(out);
}

static void open_response(struct buf *out) {
    add_quoted(out, "{'id':'r','created_at':1,'model':'m','usage':{'input_tokens':1,'output_tokens'"
                    ":1},'output':[");
}

static struct buf random_response(uint64_t *seed, const char *status) {
    struct buf object = {0};
    open_response(&object);
    for (size_t left = random_below(seed, 6); left; left--)
        put_item(seed, &object);
    add_quoted(&object, "],'status':'%s'}", status);
    return object;
}

static struct buf stream_of(struct slice object, struct dialect dialect) {
    struct arena arena = {0};
    struct buf stream = {0};
    server_stream(json_parse(&arena, object, NULL), dialect, &stream);
    arena_free(&arena);
    return stream;
}

/* Frees both. */
static void assert_same_text(struct buf expected, struct buf actual) {
    assert_string_equal(buf_text(&actual), buf_text(&expected));
    buf_free(&expected);
    buf_free(&actual);
}

static void assert_observer_agrees(const struct reply_summary *summary, struct slice output) {
    struct reply_summary observed = client_observe(output, output.size % 2 * 400);
    struct buf expected = {0};
    struct buf actual = {0};
    describe_summary(summary, &expected);
    describe_summary(&observed, &actual);
    assert_same_text(expected, actual);
}

static struct buf answer_to(struct reply_spec spec, bool stream, struct delivery delivery) {
    struct buf output = {0};
    struct buf answer = {0};
    spec.stream = spec.include_usage = stream;
    struct reply_summary summary;
    delivery.summary = &summary;
    assert_int_equal(client_receive(&spec, delivery, &output), 200);
    assert_null(client_assemble(&spec, buf_slice(&output), &answer));
    assert_observer_agrees(&summary, buf_slice(&output));
    buf_free(&output);
    return answer;
}

TEST(any_slicing_of_any_stream_equals_the_plain_reply) {
    uint64_t seed = 1;
    for (int round = 0; round < 1500; round++) {
        struct reply_spec spec = {.json_format = round % 5 == 0};
        struct buf object = random_response(&seed, round % 7 ? "completed" : "incomplete");
        struct dialect dialect = dialect_at_random(&seed);
        dialect.seed = seed;
        struct buf stream = stream_of(buf_slice(&object), dialect);
        struct slice bodies[] = {buf_slice(&object), buf_slice(&stream)};
        for (int form = 1; form < 4; form++)
            assert_same_text(
                answer_to(spec, false, (struct delivery){.bodies = bodies}),
                answer_to(spec, form % 2,
                          (struct delivery){bodies + form / 2, 1 + random_below(&seed, 200), seed,
                                            .options = {0}}));
        buf_free(&object);
        buf_free(&stream);
    }
}

/* The answer without the id, time and model that come first. */
static const char *choices_of(struct buf *answer) {
    return alloc_checked(strstr(buf_text(answer), "\"choices\""));
}

TEST(heartbeats_at_any_point_change_no_answer) {
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        struct reply_spec spec = {
            .extra_choices = round % 3 == 0, .stops = &S("ab"), .stop_count = round % 2 == 0};
        struct buf object = random_response(&seed, "completed");
        struct buf stream = stream_of(buf_slice(&object), (struct dialect){.seed = seed});
        struct slice bodies[] = {buf_slice(&stream), buf_slice(&stream)};
        struct buf quiet = answer_to(spec, true, (struct delivery){bodies, 300, .seed = seed});
        struct buf beating =
            answer_to(spec, true, (struct delivery){bodies, 300, seed, .heartbeats = true});
        assert_string_equal(choices_of(&beating), choices_of(&quiet));
        buf_free(&object);
        buf_free(&stream);
        buf_free(&quiet);
        buf_free(&beating);
    }
}

/* Loses, repeats, delays or alters one delta of an answer's text or arguments, if there is one. */
static struct buf damage(uint64_t *seed, struct buf *stream) {
    VEC(struct slice) events = {0};
    VEC(size_t) deltas = {0};
    for (const char *at = buf_text(stream), *end; (end = strstr(at, "\n\n")); at = end + 2) {
        struct slice event = {at, (size_t)(end + 2 - at)};
        if (slice_contains(event, ".delta") && !slice_contains(event, "reasoning"))
            VEC_PUSH(&deltas, events.count);
        VEC_PUSH(&events, event);
    }
    enum { LOSE, REPEAT, DELAY, ALTER, KINDS } kind = (unsigned)random_below(seed, KINDS);
    size_t victim = deltas.count ? deltas.items[random_below(seed, deltas.count)] : events.count;
    struct buf out = {0};
    for (size_t at = 0; at < events.count; at++) {
        struct slice event = events.items[at];
        if (at == victim && kind == ALTER) {
            const char *text = strstr(event.data, "\"delta\":\"") + strlen("\"delta\":\"");
            buf_printf(&out, "%.*sb", (int)(text - event.data), event.data);
            event = slice_skip(event, (size_t)(text - event.data));
        }
        if (at != victim || kind == REPEAT || kind == ALTER)
            buf_add(&out, event);
        if ((at == victim && kind == REPEAT) || (at == victim + 1 && kind == DELAY))
            buf_add(&out, events.items[victim]);
    }
    alloc_free(events.items);
    alloc_free(deltas.items);
    return out;
}

/* White space at the ends of a text may differ without an error, so the damage test has none. */
static void replace_white_space(struct buf *object) {
    for (size_t at = 1; at < object->size; at++)
        if (object->data[at] == ' ' || (object->data[at] == 'n' && object->data[at - 1] == '\\'))
            object->data[at] = '/';
}

TEST(a_damaged_stream_gives_the_true_answer_or_fails_a_streaming_client) {
    uint64_t seed = 5;
    int failures = 0;
    for (int round = 0; round < 2000; round++) {
        struct reply_spec spec = {.stream = true, .include_usage = true};
        struct buf object = random_response(&seed, "completed");
        replace_white_space(&object);
        struct dialect dialect = {.omits = (unsigned)round % OMITS_DELTAS, .seed = seed};
        struct buf stream = stream_of(buf_slice(&object), dialect);
        struct buf damaged = damage(&seed, &stream);
        struct slice bodies[] = {buf_slice(&object), buf_slice(&damaged)};
        struct delivery truth = {.bodies = bodies};
        struct delivery delivery = {.bodies = bodies + 1};
        assert_same_text(answer_to(spec, false, truth), answer_to(spec, false, delivery));
        buf_clear(&stream);
        if (client_receive(&spec, delivery, &stream) == 200)
            assert_same_text(answer_to(spec, false, truth), answer_to(spec, true, delivery));
        else
            failures++;
        buf_free(&object);
        buf_free(&stream);
        buf_free(&damaged);
    }
    assert_in_range(failures, 500, 1800);
}

static struct buf response_of(struct slice text) {
    struct buf object = {0};
    open_response(&object);
    add_quoted(&object, "{'type':'message','content':[{");
    json_put_string(&object, "text", text);
    add_quoted(&object, "}]}]}");
    return object;
}

TEST(stop_cuts_where_a_naive_search_does) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        size_t alphabet = round % 2 ? 3 : COUNT_OF(words);
        struct slice stops[MAX_STOPS];
        struct reply_spec spec = {.stops = stops,
                                  .stop_count = 1 + random_below(&seed, round % 8 ? 4 : MAX_STOPS)};
        struct buf text = {0};
        random_add_pieces(&seed, words, alphabet, 30, &text);
        size_t cut = text.size;
        for (size_t at = 0; at < spec.stop_count; at++) {
            struct buf stop = {0};
            buf_add_text(&stop, words[random_below(&seed, alphabet)]);
            random_add_pieces(&seed, words, alphabet, 5, &stop);
            const char *found = strstr(buf_text(&text), buf_text(&stop));
            cut = found ? MIN(cut, (size_t)(found - text.data)) : cut;
            spec.stops[at] = arena_copy(&spec.arena, buf_slice(&stop));
            buf_free(&stop);
        }
        struct buf whole = response_of(buf_slice(&text));
        struct buf kept = response_of(slice_head(buf_slice(&text), cut));
        struct buf stream = stream_of(buf_slice(&whole), (struct dialect){.seed = seed});
        struct slice bodies[] = {buf_slice(&kept), buf_slice(round % 5 ? &stream : &whole)};
        assert_same_text(
            answer_to((struct reply_spec){0}, false, (struct delivery){.bodies = bodies}),
            answer_to(spec, round % 3, (struct delivery){.bodies = bodies + 1}));
        buf_free(&text);
        buf_free(&whole);
        buf_free(&kept);
        buf_free(&stream);
        reply_spec_free(&spec);
    }
}

TEST(logprobs_come_once_each_while_a_long_stop_is_undecided) {
    struct buf object = {0};
    open_response(&object);
    add_quoted(&object, "{'type':'message','content':[{'text':'%0*d','logprobs':[", 100, 0);
    for (int at = 0; at < 100; at++)
        add_quoted(&object, "%s{'token':'0','logprob':-%d}", at ? "," : "", at);
    add_quoted(&object, "]}]}]}");
    struct buf stream = stream_of(buf_slice(&object), (struct dialect){0});
    struct delivery delivery = {.bodies = &(struct slice){stream.data, stream.size}};
    struct reply_spec stopping = {.logprobs = true, .stops = &S("00000001"), .stop_count = 1};
    assert_same_text(answer_to((struct reply_spec){.logprobs = true}, true, delivery),
                     answer_to(stopping, true, delivery));
    buf_free(&object);
    buf_free(&stream);
}

TEST(a_stream_cut_at_any_byte_is_an_error) {
    struct buf object = response_of(S("one two"));
    struct buf stream = stream_of(buf_slice(&object), (struct dialect){0});
    struct reply_spec spec = {.stream = true};
    for (size_t size = 0; size < stream.size - strlen("\n\n"); size++) {
        struct slice body = {stream.data, size};
        struct buf output = {0};
        buf_clear(&object);
        assert_int_equal(client_receive(&spec, (struct delivery){.bodies = &body}, &output), 502);
        assert_null(client_assemble(&spec, buf_slice(&output), &object));
        buf_free(&output);
    }
    buf_free(&object);
    buf_free(&stream);
}

TEST(thousands_of_items_come_once_each) {
    struct buf object = {0};
    uint64_t seed = 3;
    open_response(&object);
    for (int at = 0; at < 3000; at++)
        put_item(&seed, &object);
    add_quoted(&object, "]}");
    for (unsigned ids = 0; ids < ID_STYLES; ids++) {
        struct buf stream = stream_of(buf_slice(&object), (struct dialect){.ids = ids});
        struct slice bodies[] = {buf_slice(&object), buf_slice(&stream)};
        assert_same_text(
            answer_to((struct reply_spec){0}, false, (struct delivery){.bodies = bodies}),
            answer_to((struct reply_spec){0}, true, (struct delivery){.bodies = bodies + 1}));
        buf_free(&stream);
    }
    buf_free(&object);
}

TEST(calls_that_are_all_open_at_once_come_once_each) {
    enum { CALLS = 2000 };
    for (int by_id = 0; by_id < 2; by_id++) {
        struct buf object = {0};
        struct buf stream = {0};
        struct buf reversed = {0};
        open_response(&object);
        for (int at = 0; at < CALLS; at++) {
            static const char call[] = "%s{'type':'function_call','id':'i%d','call_id':'c%d','name'"
                                       ":'f','arguments':'%.0d'}";
            add_quoted(&object, call, at ? "," : "", at, at, at + 1);
            add_quoted(&reversed, call, at ? "," : "", CALLS - 1 - at, CALLS - 1 - at, CALLS - at);
            add_quoted(&stream, "data: {'type':'response.output_item.added','output_index':%d", at);
            add_quoted(&stream, call, ",'item':", at, at, 0);
            add_quoted(&stream, "}\n\n");
        }
        add_quoted(&object, "]}");
        for (int at = 0; at < CALLS; at++) {
            add_quoted(&stream, "data: {'type':'response.function_call_arguments.delta',");
            add_quoted(&stream, by_id ? "'item_id':'i%d'" : "'output_index':%d", at);
            add_quoted(&stream, ",'delta':'%d'}\n\n", at + 1);
        }
        add_quoted(&stream, "data: {'type':'response.completed','response':");
        open_response(&stream);
        buf_printf(&stream, "%s]}}\n\n", by_id ? buf_text(&reversed) : "");
        struct slice bodies[] = {buf_slice(&object), buf_slice(&stream)};
        struct buf expected =
            answer_to((struct reply_spec){0}, false, (struct delivery){.bodies = bodies});
        struct buf actual =
            answer_to((struct reply_spec){0}, true, (struct delivery){.bodies = bodies + 1});
        assert_string_equal(choices_of(&actual), choices_of(&expected));
        buf_free(&object);
        buf_free(&stream);
        buf_free(&reversed);
        buf_free(&expected);
        buf_free(&actual);
    }
}

TEST(the_most_choices_sum_their_usage) {
    struct buf object = response_of(S("a"));
    struct slice bodies[MAX_CHOICES];
    for (size_t at = 0; at < MAX_CHOICES; at++)
        bodies[at] = buf_slice(&object);
    struct buf answer = answer_to((struct reply_spec){.extra_choices = MAX_CHOICES - 1}, true,
                                  (struct delivery){bodies, 50, .seed = 1});
    assert_true(slice_contains(buf_slice(&answer), "\"total_tokens\":256"));
    buf_free(&answer);
    buf_free(&object);
}

TEST(a_reply_fails_rather_than_hold_too_much) {
    static const char *const openings[] = {
        "{'output':'", "data: ", "data: {'type':'response.output_text.delta','delta':'"};
    for (size_t at = 0; at < COUNT_OF(openings); at++) {
        struct buf body = {0};
        struct buf output = {0};
        add_quoted(&body, "%s%0*d'}%s", openings[at], MANY, 0, at == 2 ? "\n\n" : "");
        struct slice bytes = buf_slice(&body);
        client_receive(&(struct reply_spec){0},
                       (struct delivery){.bodies = &bytes, .options.max_held = MANY / 2}, &output);
        assert_true(slice_contains(buf_slice(&output), "upstream_reply_too_large"));
        buf_free(&body);
        buf_free(&output);
    }
}

TEST(text_ends_at_a_stop_while_usage_is_awaited_or_given_up) {
    struct reply_spec spec = {
        .stream = true, .include_usage = true, .stops = &S("."), .stop_count = 1};
    struct reply *reply = reply_new(&spec, &(struct reply_options){0});
    reply_feed(reply, 0, S("event: response.output_text.delta\ndata: {\"delta\":\"a.\"}\n\n"));
    assert_int_equal(reply_state(reply), REPLY_AWAITS_USAGE);
    assert_true(reply_wants_more(reply, 0) && !reply_has_all(reply, 0));
    assert_true(slice_contains(buf_slice(reply_output(reply)), "\"content\":\"a\""));
    buf_clear(reply_output(reply));
    reply_give_up_usage(reply);
    assert_true(slice_contains(buf_slice(reply_output(reply)), "\"finish_reason\":\"stop\""));
    assert_true(slice_ends_with(buf_slice(reply_output(reply)), "data: [DONE]\n\n"));
    struct reply_summary summary;
    reply_summarise(reply, &summary);
    assert_true(!summary.has_usage && summary.finishes[FINISH_STOP] == 1);
    reply_free(reply);
}

TEST(a_failed_transfer_fails_the_reply) {
    struct reply_spec spec = {0};
    struct api_error failure = {.status = 504};
    struct reply *reply = reply_new(&spec, &(struct reply_options){0});
    reply_feed(reply, 0, S("{\"output\":[]}"));
    reply_end(reply, 0, &failure);
    assert_int_equal(reply_state(reply), REPLY_FAILED);
    assert_int_equal(reply_error(reply)->status, 504);
    reply_free(reply);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_slicing_of_any_stream_equals_the_plain_reply),
        cmocka_unit_test(heartbeats_at_any_point_change_no_answer),
        cmocka_unit_test(a_damaged_stream_gives_the_true_answer_or_fails_a_streaming_client),
        cmocka_unit_test(calls_that_are_all_open_at_once_come_once_each),
        cmocka_unit_test(stop_cuts_where_a_naive_search_does),
        cmocka_unit_test(logprobs_come_once_each_while_a_long_stop_is_undecided),
        cmocka_unit_test(a_stream_cut_at_any_byte_is_an_error),
        cmocka_unit_test(thousands_of_items_come_once_each),
        cmocka_unit_test(the_most_choices_sum_their_usage),
        cmocka_unit_test(a_reply_fails_rather_than_hold_too_much),
        cmocka_unit_test(text_ends_at_a_stop_while_usage_is_awaited_or_given_up),
        cmocka_unit_test(a_failed_transfer_fails_the_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
