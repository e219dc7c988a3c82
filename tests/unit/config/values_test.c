#include "unit/config_fixture.h"

TEST(durations_take_units_fractions_and_sums) {
    static const struct {
        const char *text;
        int64_t milliseconds;
    } cases[] = {{"0", 0},         {"250ms", 250},  {"30", 30000},     {"1.5s", 1500},
                 {".5s", 500},     {"0.07s", 70},   {"2 min", 120000}, {"1h30m", 5400000},
                 {"1m 5S", 65000}, {"1d", 86400000}};
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_int_equal(load(WORDS("--heartbeat", cases[at].text))->heartbeat,
                         cases[at].milliseconds * MILLISECOND);
    static const char *const bad[] = {"",     "s",    "-1s",    "1e3", "0x10", "nan",
                                      "1,5s", "1h30", "1 000s", "5x",  "1.s",  "auto"};
    for (size_t at = 0; at < COUNT_OF(bad); at++)
        assert_mentions(load_error(WORDS("--heartbeat", bad[at])), "is not a duration");
    assert_string_equal(load_error(WORDS("--idle-timeout", "0")),
                        "--idle-timeout: '0' is out of range; the least is 1ms");
    assert_mentions(load_error(WORDS("--heartbeat", "99999999999999999999d")), "out of range");
}

TEST(sizes_count_in_1024s) {
    static const struct {
        const char *text;
        size_t bytes;
    } cases[] = {{"100", 100},      {"1kB", 1024},      {"1 MB", 1048576},
                 {"1.5m", 1572864}, {"64Mi", 67108864}, {"1GiB", 1073741824}};
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_int_equal(load(WORDS("--max-body", cases[at].text))->max_body, cases[at].bytes);
    static const char *const bad[] = {"", "MB", "-1", "1MBs", "1MB2", "10.000", "1,000", "auto"};
    for (size_t at = 0; at < COUNT_OF(bad); at++)
        assert_mentions(load_error(WORDS("--max-body", bad[at])), "is not a size");
    assert_mentions(load_error(WORDS("--max-body", "1025MB")), "the most is 1GB");
    assert_mentions(load_error(WORDS("--max-body", "0")), "the least is 1B");
}

TEST(counts_are_whole_and_in_range) {
    assert_int_equal(load(WORDS("--threads", "3"))->threads, 3);
    size_t automatic = load(NO_FLAGS)->threads;
    assert_in_range(automatic, 1, MAX_THREADS);
    assert_int_equal(load(WORDS("--threads", "0"))->threads, automatic);
    assert_mentions(load_error(WORDS("--threads", "2.5")), "not a whole number");
    assert_mentions(load_error(WORDS("--threads", "-1")), "not a whole number");
    assert_mentions(load_error(WORDS("--threads", "18446744073709551617")), "the most is 256");
}

TEST(a_share_needs_its_sign) {
    setenv("C2R_SHADOW_OUT", "out", true);
    assert_true(load(WORDS("--shadow", "12.5 %"))->shadow == 0.125);
    assert_true(load(WORDS("--shadow", "all"))->shadow == 1);
    assert_true(load(WORDS("--shadow", "None"))->shadow == 0);
    static const char *const bad[] = {"1", "0.5", "101%", "-5%", "%", "5%%"};
    for (size_t at = 0; at < COUNT_OF(bad); at++)
        assert_mentions(load_error(WORDS("--shadow", bad[at])), "a percentage such as 5%");
}

TEST(words_map_to_their_enums) {
    assert_int_equal(load(WORDS("--on-loss", "refuse"))->on_loss, LOSS_REFUSE);
    assert_int_equal(load(WORDS("--on-loss", "drop"))->on_loss, LOSS_DROP);
    assert_int_equal(load(WORDS("--on-loss", "Chat"))->on_loss, LOSS_CHAT);
    assert_int_equal(load(WORDS("--upstream-stream", "always"))->upstream_stream, FORM_STREAM);
    assert_int_equal(load(WORDS("--upstream-stream", "never"))->upstream_stream, FORM_OBJECT);
    assert_int_equal(load(WORDS("--log-format", "json"))->log_format, LOG_JSON);
    assert_false(load(WORDS("--access-log", "off"))->access_log);
    assert_true(load(WORDS("--access-log", "TRUE"))->access_log);
    assert_string_equal(load_error(WORDS("--on-loss", "ref")),
                        "--on-loss: 'ref' is not one of default|refuse|drop|chat");
    assert_mentions(load_error(WORDS("--access-log", "maybe")), "not on or off");
}

TEST(origins_are_spelt_as_browsers_send_them) {
    struct text_list origins =
        load(WORDS("--cors-origins", "HTTPS://App.example:443/, 'http://localhost:3000',,*"))
            ->cors_origins;
    assert_int_equal(origins.count, 3);
    assert_string_equal(origins.items[0], "https://app.example");
    assert_string_equal(origins.items[1], "http://localhost:3000");
    assert_string_equal(origins.items[2], "*");
    static const char *const bad[] = {"app.example", "https://app.example/page",
                                      "https://*.example", "https://a.example https://b.example"};
    for (size_t at = 0; at < COUNT_OF(bad); at++)
        assert_mentions(load_error(WORDS("--cors-origins", bad[at])), "is not * or an origin");
}

TEST(addresses_come_in_every_usual_form) {
    static const struct {
        const char *text;
        const char *described;
        bool is_loopback;
        bool is_wildcard;
    } cases[] = {
        {"9090", "127.0.0.1:9090", true, false},
        {"localhost", "127.0.0.1:8080", true, false},
        {"LocalHost:0", "127.0.0.1:0", true, false},
        {"127.8.9.1:80", "127.8.9.1:80", true, false},
        {"[::1]:65535", "[::1]:65535", true, false},
        {"[::ffff:127.0.0.1]:80", "[::ffff:127.0.0.1]:80", true, false},
        {":80", "0.0.0.0:80", false, true},
        {"[::]:80", "[::]:80", false, true},
        {"192.0.2.1:80", "192.0.2.1:80", false, false},
        {"unix:///run/a:b.sock", "unix:/run/a:b.sock", true, false},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct address *address = &load(WORDS("--listen", cases[at].text))->listen;
        assert_string_equal(address->text, cases[at].described);
        assert_int_equal(address->is_loopback, cases[at].is_loopback);
        assert_int_equal(address->is_wildcard, cases[at].is_wildcard);
    }
    static const char *const bad[] = {"",       "127.0.0.1", "127.0.0.1:", ":65536",
                                      "::1:80", "[::1]",     "[::1:80",    "http://127.0.0.1:80",
                                      "unix:",  ":-1"};
    for (size_t at = 0; at < COUNT_OF(bad); at++)
        assert_mentions(load_error(WORDS("--listen", bad[at])), "not an address to listen on");
    char long_path[120] = "unix:";
    memset(long_path + 5, 'a', 108);
    assert_mentions(load_error(WORDS("--listen", long_path)), "107 bytes");
}

TEST(a_bad_url_is_not_quoted) {
    assert_string_equal(load_error(WORDS("--upstream", "http://me:hunter2@127.0.0.1/v1")),
                        "--upstream: not a usable URL: it must not hold a user name or password");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(durations_take_units_fractions_and_sums),
        IN_SCRATCH(sizes_count_in_1024s),
        IN_SCRATCH(counts_are_whole_and_in_range),
        IN_SCRATCH(a_share_needs_its_sign),
        IN_SCRATCH(words_map_to_their_enums),
        IN_SCRATCH(origins_are_spelt_as_browsers_send_them),
        IN_SCRATCH(addresses_come_in_every_usual_form),
        IN_SCRATCH(a_bad_url_is_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
