#include "unit/test.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "migrate/input/requests.h"
#include "migrate/input/splitter.h"

#define REQUEST(model) "{\"model\":\"" model "\",\"messages\":[{\"content\":\"}\\\\\\\"]\"}]}"
#define PRETTY(model) "{\n  \"model\": \"" model "\",\n  \"messages\": [\n    {}\n  ]\n}\n"

static struct request_file *open_content(struct slice content, const char *model, struct buf *why) {
    int fd = memfd_create("requests", 0);
    assert_true(file_write_all(fd, content));
    struct buf path = {0};
    buf_printf(&path, "/proc/self/fd/%d", fd);
    struct request_file *file = request_file_open(buf_text(&path), model, why);
    buf_free(&path);
    close(fd);
    return file;
}

/* Appends "LINE:MODEL " for each request and "LINE! " for each problem, or the error. */
static void read_all(struct slice content, struct buf *summary, struct buf *problems) {
    struct request_file *file = open_content(content, NULL, problems);
    size_t count = 0;
    for (struct request_item item; file && request_file_next(file, &item);) {
        assert_int_equal(item.number, ++count);
        struct slice model = json_escaped(json_get(item.value, "model"));
        buf_printf(summary, "%zu%s%.*s%.*s ", item.line, item.problem ? "!" : ":",
                   SLICE_ARGS(model), SLICE_ARGS(item.id));
        buf_add(problems, slice_of(item.problem));
    }
    if (file)
        request_file_close(file);
}

static void expect(struct slice content, const char *expected, const char *problem) {
    struct buf summary = {0};
    struct buf problems = {0};
    read_all(content, &summary, &problems);
    assert_string_equal(buf_text(&summary), expected);
    if (!strstr(buf_text(&problems), problem))
        fail_msg("\"%s\" lacks \"%s\"", buf_text(&problems), problem);
    buf_free(&summary);
    buf_free(&problems);
}

TEST(reads_every_layout) {
    expect(S(""), "", "");
    expect(S(" [ ] "), "", "");
    expect(S(REQUEST("a") "\n" REQUEST("b")), "1:a 2:b ", "");
    expect(S(UTF8_BOM REQUEST("a") "\r\n\r\n \t\r\n" UTF8_BOM REQUEST("b") "\r\n"), "1:a 4:b ", "");
    expect(S(REQUEST("a") REQUEST("b") ",\n"), "1:a 1:b ", "");
    expect(S("[" REQUEST("a") ", " REQUEST("b") "]\n[" REQUEST("c") "]"), "1:a 1:b 2:c ", "");
    expect(S(REQUEST("a") "\roops\r" REQUEST("b") "\r"), "1:a 2! 3:b ", "");
    expect(S(PRETTY("a") PRETTY("b")), "1:a 7:b ", "");
    expect(S("[\n" PRETTY("a") "," PRETTY("b") "]\n"), "2:a 8:b ", "");
    expect(S("{\"model\":\"a\",\"messages\":[\n{},\n{}\n]}"), "1:a ", "");
}

TEST(unwraps_batch_lines_and_captures) {
    expect(S("{\"custom_id\":\"-\\u0031\",\"url\":\"/v1/chat/completions\",\"body\":" REQUEST(
               "a") "}"),
           "1:a-1 ", "");
    expect(S("{\"url\":\"/v1/embeddings\",\"body\":" REQUEST("a") "}"), "1! ", "/v1/embeddings");
    expect(S("{\"capture\":1,\"time\":5,\"request\":" REQUEST("a") "}"), "1:a ", "");
    expect(S("{\"capture\":3,\"request\":" REQUEST("a") "}"), "1! ", "capture version 3");
    expect(S("{\"model\":\"a\",\"input\":\"hi\"}"), "1! ", "no \"messages\"");
}

#define ASKS "{\"role\":\"user\",\"content\":\"Q\"}"
#define ANSWERS "{\"role\":\"assistant\",\"content\":\"A\"}"
#define MADE(messages, more) "{\"model\":\"m\",\"messages\":[" messages "]" more "}"

/* `expected` is the request that is made for the model "m", or NULL for a bad line. */
static void expect_example(const char *example, const char *expected) {
    struct buf why = {0};
    struct request_file *file = open_content(slice_of(example), "m", &why);
    struct request_item item;
    assert_true(request_file_next(file, &item));
    assert_int_equal(item.problem != NULL, expected == NULL);
    assert_slice(item.text, expected ? expected : "");
    request_file_close(file);
}

TEST(makes_requests_of_examples_without_their_answers) {
    expect_example("{\"messages\":[" ASKS "," ANSWERS "," ANSWERS "],\"tools\":[1],\"grade\":2}",
                   MADE(ASKS, ",\"tools\":[1]"));
    expect_example("{\"messages\":[" ASKS
                   ",{\"role\":\"assistant\",\"weight\":0,\"content\":\"A\"}," ASKS "," ANSWERS
                   "]}",
                   MADE(ASKS "," ANSWERS "," ASKS, ""));
    expect_example("{\"input\":{\"messages\":[" ASKS "]},\"preferred_output\":[" ANSWERS "]}",
                   MADE(ASKS, ""));
    expect_example("{\"input\":[" ASKS "],\"ideal\":\"A\"}", MADE(ASKS, ""));
    expect_example("{\"item\":{\"input\":\"Q\",\"ideal\":[\"A\"]}}", MADE(ASKS, ""));
    expect_example("{\"messages\":[" ANSWERS "]}", NULL);
    expect_example("{\"instruction\":\"Translate\",\"input\":\"Q\",\"output\":\"A\"}", NULL);
    expect_example("{\"model\":\"own\",\"input\":[" ASKS "]}", NULL);
    const char *prefilled = "{\"model\":\"own\",\"messages\":[" ASKS "," ANSWERS "]}";
    expect_example(prefilled, prefilled);
}

TEST(a_bad_line_costs_only_itself) {
    expect(S("[INFO] start\n" REQUEST("b")), "1! 2:b ", "not a JSON object");
    expect(S("{\"a\":\n7 8\n" REQUEST("c")), "1! 2! 3:c ", "cut short");
    expect(S("{\"a\":[\n  " REQUEST("b") "\n  " REQUEST("c")), "1! 2:b 3:c ", "cut short");
    expect(S(REQUEST("a") ",\"n\":2}\n" REQUEST("b")), "1! 2:b ", "more text follows");
    expect(S("{\"é\":tru}\n" REQUEST("b")), "1! 2:b ", "at character 6");
    expect(S("{\"a\":\"\xff\"}\n" REQUEST("b")), "1! 2:b ", "UTF-8");
    expect(S("{\n  \"a\": \"open,\n  \"b\": [\n    {}\n  ]\n}\n" PRETTY("b")), "1! 7:b ",
           "not closed");
    expect(S("{\n  \"a\": 1\n  \"b\": 2\n}\n" PRETTY("b")), "1! 5:b ", "on line 3");
    expect(S("[" REQUEST("a") ",7,\"x,y\",{\"a\"},[1,[2]]," REQUEST("b") "]"),
           "1:a 1! 1! 1! 1! 1:b ", "");
    expect(S("[\n" REQUEST("a") ",\n"), "2:a 3! ", "ends inside an array");
}

TEST(a_line_cut_anywhere_spares_its_neighbours) {
    struct slice whole = S(REQUEST("x"));
    for (size_t size = 1; size < whole.size; size++) {
        struct buf content = {0};
        int cut = (int)size;
        buf_printf(&content, "%.*s\n%s\n%.*s\n%.*s\n%s\n%.*s", cut, whole.data, REQUEST("b"), cut,
                   whole.data, cut, whole.data, REQUEST("e"), cut, whole.data);
        expect(buf_slice(&content), "1! 2:b 3! 4! 5:e 6! ", "invalid JSON");
        buf_free(&content);
    }
}

TEST(names_what_is_not_utf8_text) {
    expect(S("\xff\xfe{\0}\0"), "", "UTF-16");
    expect(S("{\0}\0"), "", "UTF-16");
    expect(S("\x28\xb5\x2f\xfd"), "", "compressed");
    struct buf error = {0};
    assert_null(request_file_open("src", NULL, &error));
    assert_slice(buf_slice(&error), "cannot read src: Is a directory");
    buf_free(&error);
}

TEST(skips_a_request_past_the_limit) {
    struct buf content = {0};
    buf_add_text(&content, "{\"messages\":\"");
    memset(buf_reserve(&content, MAX_REQUEST_SIZE), 'x', MAX_REQUEST_SIZE);
    content.size += MAX_REQUEST_SIZE;
    buf_add_text(&content, "\"}\n" REQUEST("b"));
    expect(buf_slice(&content), "1! 2:b ", "128 MB");
    buf_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_layout),
        cmocka_unit_test(unwraps_batch_lines_and_captures),
        cmocka_unit_test(makes_requests_of_examples_without_their_answers),
        cmocka_unit_test(a_bad_line_costs_only_itself),
        cmocka_unit_test(a_line_cut_anywhere_spares_its_neighbours),
        cmocka_unit_test(names_what_is_not_utf8_text),
        cmocka_unit_test(skips_a_request_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
