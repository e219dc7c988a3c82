#include "unit/config_fixture.h"

TEST(a_file_means_the_same_however_it_was_saved) {
    static const char *const files[] = {
        "idle-timeout = 5s\n[model a*]\nrename = b\n",
        "\xef\xbb\xbfidle-timeout = 5s\r\n\r\n[model a*]\r\nrename = b",
        "idle-timeout\u00a0=\u00a05s\n[model\u00a0a*]\nrename =\u00a0b\u00a0; note",
        "idle-timeout=5s\r[model a*]\rrename=b\r",
        ";\n# note\n  IDLE_TIMEOUT : '5s' ; it's\n  [ Model \"a*\" ] #\n\trename = \"b\"\t# c",
    };
    for (size_t at = 0; at < COUNT_OF(files); at++) {
        const struct config *config = load_file(files[at]);
        assert_int_equal(config->idle_timeout, 5 * SECOND);
        assert_int_equal(config->rules.count, 1);
        assert_string_equal(config->rules.items[0].pattern, "a*");
        assert_string_equal(config->rules.items[0].rename, "b");
    }
    assert_int_equal(load_file("")->rules.count, 0);
}

TEST(comment_marks_inside_values_are_kept) {
    const struct rule *rule = load_file("[model a]\n"
                                        "upstream = http://127.0.0.1:9001/v1?a=1;b=2 ; note\n"
                                        "upstream-key = k#1;2\n"
                                        "rename = 'x ; y'\n"
                                        "add = {\"a\": \"x ; \\\" # }\"} # note\n")
                                  ->rules.items;
    assert_string_equal(rule->upstream.query, "a=1;b=2");
    assert_string_equal(rule->upstream_key, "k#1;2");
    assert_string_equal(rule->rename, "x ; y");
    assert_string_equal(rule->add, "{\"a\": \"x ; \\\" # }\"}");
}

TEST(a_json_object_may_take_several_lines) {
    const struct rule *rule =
        load_file(
            "[model a]\nupstream-key = k{\nadd = {\n  \"a\": {\"b\": [1]} ; note\n}\nchat = all")
            ->rules.items;
    assert_string_equal(rule->upstream_key, "k{");
    assert_string_equal(rule->add, "{ \"a\": {\"b\": [1]} }");
    assert_true(rule->chat == 1);
    assert_mentions(file_error("[model a]\nadd = {\n}\nchat = x"), "c2r.ini:4: chat");
    assert_mentions(file_error("[model a]\nadd = {\nchat = all"), "c2r.ini:2: add: not valid JSON");
}

TEST(no_line_or_heading_is_cut_short) {
    struct buf file = {0};
    for (int size = 1; size < 1000000; size = size * 3 / 2 + 1) {
        buf_clear(&file);
        buf_printf(&file, "[model gpt-[45]%0*d]\nrename = %0*d", size, 0, size, 0);
        const struct rule *rule = load_file(buf_text(&file))->rules.items;
        assert_int_equal(strlen(rule->pattern), strlen("gpt-[45]") + (size_t)size);
        assert_int_equal(strlen(rule->rename), size);
    }
    buf_free(&file);
}

TEST(a_mistake_names_its_line) {
    static const char *const cases[][2] = {
        {"\r\n\r\nidle-timout = 5s",
         "c2r.ini:3: unknown key 'idle-timout'; the nearest is idle-timeout"},
        {"upstream-key-fil = a", "the nearest is upstream-key-file"},
        {"[model a]\nrenam = b", "c2r.ini:2: unknown key 'renam'; the nearest is rename"},
        {"threads = 1\nthreads = 2", "c2r.ini:2: threads is given twice, first at c2r.ini:1"},
        {"upstream-key = a\nupstream-key-file = b", "c2r.ini:2: upstream-key is given twice"},
        {"#\nmax-body = big", "c2r.ini:2: max-body: 'big' is not a size"},
        {"threads = 1\nthreads\nlisten = 80", "c2r.ini:2: expected 'key = value'"},
        {"= 1", "c2r.ini:1: unknown key ''"},
        {"[\n", "c2r.ini:1: expected"},
        {"[model a = b\n", "c2r.ini:1: expected"},
        {"[model a\n", "c2r.ini:1: expected"},
        {"[model a] chat = all\n", "c2r.ini:1: expected"},
        {"\n[server]\n", "c2r.ini:2: unknown section [server]"},
        {"[model]\n", "unknown section [model]"},
        {"[models a]\n", "unknown section [models a]"},
        {"[model a]\n[model a]\n", "c2r.ini:2: [model a] is given twice"},
        {"[model a]\nlisten = 80", "c2r.ini:2: listen cannot be set for one model"},
        {"chat = all", "c2r.ini:1: chat belongs in a section"},
        {"config = other.ini", "c2r.ini:1: config works only as a flag"},
        {"[model a]\nadd = [1]", "c2r.ini:2: add: must be a JSON object, not an array"},
        {"[model a]\nadd = {\"stream\": true}", "'stream' can be set only by the client"},
        {"[model a]\nadd = {\"a\": 1, \"a\": 2}", "'a' is given twice"},
        {"[model a]\ndrop = seed user", "is not a list of top-level fields"},
        {"[model a]\ndrop = reasoning.effort", "is not a list of top-level fields"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_mentions(file_error(cases[at][0]), cases[at][1]);
}

TEST(utf16_is_named_as_the_cause) {
    write_bytes("c2r.ini", S("\xff\xfe#\0\n\0"));
    assert_mentions(load_error(WORDS("--config", "c2r.ini")), "c2r.ini is UTF-16");
    assert_mentions(load_error(WORDS("--upstream-key-file", "c2r.ini")), "c2r.ini is UTF-16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_file_means_the_same_however_it_was_saved),
        IN_SCRATCH(comment_marks_inside_values_are_kept),
        IN_SCRATCH(a_json_object_may_take_several_lines),
        IN_SCRATCH(no_line_or_heading_is_cut_short),
        IN_SCRATCH(a_mistake_names_its_line),
        IN_SCRATCH(utf16_is_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
