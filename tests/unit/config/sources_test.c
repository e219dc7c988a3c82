#include <stdio.h>
#include <sys/stat.h>

#include "unit/config_fixture.h"

TEST(defaults_are_safe) {
    const struct config *config = load(NO_FLAGS);
    assert_string_equal(config->listen.text, "127.0.0.1:8080");
    assert_int_equal(config->idle_timeout, 600 * SECOND);
    assert_int_equal(config->max_body, 128 * MEGABYTE);
    assert_true(config->access_log);
    assert_false(config_holds_key(config) || config->check_config || config->cors_origins.count);
    assert_false(config->capture || config->shadow > 0);
}

TEST(a_flag_beats_a_variable_which_beats_the_file) {
    write_text("c2r.ini", "threads = 1\nheartbeat = 1s\nstop-wait = 1s\nkeep-idle = 1s\n");
    setenv("C2R_CONFIG", "c2r.ini", true);
    setenv("C2R_THREADS", "2", true);
    setenv("C2R_HEARTBEAT", "\"2s\"\r", true);
    setenv("C2R_STOP_WAIT", "", true);
    setenv("C2R_PORT", "tcp://127.0.0.1:8080", true);
    const struct config *config = load(WORDS("--threads", "9", "--check-config", "--threads=3"));
    assert_int_equal(config->threads, 3);
    assert_int_equal(config->heartbeat, 2 * SECOND);
    assert_int_equal(config->stop_wait, SECOND);
    assert_true(config->check_config);
    setenv("C2R_KEEP_IDLE", "soon", true);
    assert_mentions(load_error(NO_FLAGS), "C2R_KEEP_IDLE: 'soon' is not");
}

TEST(a_mistaken_flag_is_named_with_the_nearest) {
    assert_string_equal(load_error(WORDS("--lisen=80")),
                        "serve has no option --lisen; the nearest is --listen");
    assert_mentions(load_error(WORDS("-threads", "2")), "the nearest is --threads");
    assert_mentions(load_error(WORDS("--cors", "*")), "the nearest is --cors-origins");
    assert_mentions(load_error(WORDS("--client-key-file", "a")),
                    "the nearest is --client-keys-file");
    assert_mentions(load_error(WORDS("--threads-file", "a")), "no option --threads-file");
    assert_string_equal(load_error(WORDS("--threads")), "--threads needs a value");
    assert_string_equal(load_error(WORDS("--config", "--check-config")), "--config needs a value");
    assert_mentions(load_error(WORDS("c2r.ini")), "unexpected argument 'c2r.ini'");
}

struct options {
    double price;
    bool quiet;
};

TEST(another_command_mixes_its_own_options_with_shared_ones) {
    static const struct option_spec specs[] = {
        OPTION(struct options, price, "price", number, "1", "Price", .max = 10),
        OPTION(struct options, quiet, "quiet", flag, NULL, "Quiet"),
        {0},
    };
    const struct syntax syntax = {.name = "try",
                                  .arguments = "FILE...",
                                  .min_arguments = 1,
                                  .max_arguments = 3,
                                  .options = specs,
                                  .shared = (const char *const[]){UPSTREAM_OPTIONS, NULL}};
    /* What concerns only serve is neither read nor judged. */
    write_text("c2r.ini", "listen = :80\nupstream-key = held\nclient-keys-file = missing\n");
    setenv("C2R_PRICE", "2.5", true);
    const char *words[] = {"try", "a", "--quiet", "-", "--config=c2r.ini", "--", "--b"};
    struct arena arena = {0};
    struct buf why = {0};
    struct settings own = settings_new(specs, &arena);
    arguments given = {0};
    struct options options = {0};
    struct config *config =
        alloc_checked(config_load(&syntax, COUNT_OF(words), (char **)words, &own, &given, &why));
    assert_true(settings_apply(&own, &options, &why));
    assert_true(options.price == 2.5 && options.quiet);
    assert_string_equal(config->upstream_key, "held");
    assert_int_equal(given.count, 3);
    assert_string_equal(given.items[1], "-");
    assert_string_equal(given.items[2], "--b");

    assert_null(config_load(&syntax, 1, (char **)words, &own, NULL, &why));
    assert_mentions(buf_text(&why), "try needs FILE...");
    words[1] = "--listen=80";
    assert_null(config_load(&syntax, 2, (char **)words, &own, NULL, &why));
    assert_mentions(buf_text(&why), "try has no option --listen");
    config_release(config);
    free(given.items);
    buf_free(&why);
    arena_free(&arena);
}

TEST(keys_come_from_files_as_people_save_them) {
    write_text("key", "\xef\xbb\xbfsk-held\r\n");
    write_text("keys", "\xef\xbb\xbf#team\r\none, two\r\n\r\n three \n");
    setenv("C2R_CLIENT_KEYS_FILE", "keys", true);
    setenv("C2R_UPSTREAM_KEY", "sk-outranked", true);
    const struct config *config = load(WORDS("--upstream-key-file", "key"));
    assert_string_equal(config->upstream_key, "sk-held");
    assert_int_equal(config->client_keys.count, 3);
    assert_true(key_set_has(&config->client_keys, S("one")) &&
                key_set_has(&config->client_keys, S("two")) &&
                key_set_has(&config->client_keys, S("three")));
    const struct slice others[] = {S(""), S("on"), S("one\0"), S("ONE"), S("one, two"), S("#team")};
    for (size_t at = 0; at < COUNT_OF(others); at++)
        assert_false(key_set_has(&config->client_keys, others[at]));
}

TEST(a_key_is_never_taken_from_argv_or_quoted) {
    write_text("two-lines", "sk-SECRET\nsk-SECRET\n");
    write_text("bearer", "Bearer sk-SECRET");
    const struct {
        const char **words;
        const char *ini;
        const char *cause;
    } cases[] = {
        {WORDS("--upstream-key", "sk-SECRET"), NULL, "use --upstream-key-file or C2R_UPSTREAM_KEY"},
        {WORDS("--client-keys=sk-SECRET"), NULL, "use --client-keys-file or C2R_CLIENT_KEYS"},
        {WORDS("--api-key=sk-SECRET"), NULL, "no option --api-key"},
        {WORDS("--upstream-key-file", "two-lines"), NULL, "line break"},
        {WORDS("--client-keys-file", "bearer"), NULL, "without 'Bearer'"},
        {NULL, "upstream-key = sk-SECRET\x1b", "control character"},
        {NULL, "upstream-key sk-SECRET", "c2r.ini:1: expected"},
        {NULL, "client-keys = a,\n  SECRET4x9==", "c2r.ini:2: unknown key;"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const char *message =
            cases[at].ini ? file_error(cases[at].ini) : load_error(cases[at].words);
        assert_mentions(message, cases[at].cause);
        assert_null(strstr(message, "SECRET"));
    }
}

TEST(a_missing_secret_never_opens_the_proxy) {
    write_text("blank", "\n# nobody\n,\n");
    assert_string_equal(load_error(WORDS("--client-keys-file", "blank")),
                        "--client-keys-file: the value holds no key");
    assert_mentions(load_error(WORDS("--client-keys-file", "absent")), "cannot read absent");
    assert_mentions(file_error("upstream-key =\n"), "the value holds no key");
    setenv("C2R_CLIENT_KEYS", "one", true);
    setenv("C2R_CLIENT_KEYS_FILE", "blank", true);
    assert_mentions(load_error(NO_FLAGS), "C2R_CLIENT_KEYS and C2R_CLIENT_KEYS_FILE are both set");
}

TEST(a_held_key_needs_client_keys_beyond_loopback) {
    assert_mentions(file_error("listen = :80\nupstream-key = k"), "client keys");
    assert_mentions(file_error("listen = [::]:80\n[model a]\nupstream-key = k"), "client keys");
    assert_false(config_holds_key(load_file("listen = :80")));
    assert_true(config_holds_key(load_file("listen = unix:a\nupstream-key = k")));
    assert_true(config_holds_key(load_file("listen = :80\nupstream-key = k\nclient-keys = c")));
}

TEST(a_proxy_is_not_its_own_upstream) {
    static const char *const loops[][2] = {{"8080", "http://localhost:8080/v1"},
                                           {":80", "http://127.0.0.2"},
                                           {":8080", "http://0.0.0.0:8080"},
                                           {"[::]:443", "https://[::1]/v1"},
                                           {"[::]:8080", "http://127.0.0.1:8080"}};
    for (size_t at = 0; at < COUNT_OF(loops); at++)
        assert_mentions(load_error(WORDS("--listen", loops[at][0], "--upstream", loops[at][1])),
                        "itself");
    assert_mentions(file_error("[model a]\nupstream = http://127.0.0.1:8080"), "itself");
    static const char *const others[][2] = {{"8080", "http://localhost:8081"},
                                            {"8080", "http://127.0.0.2:8080"},
                                            {":8080", "http://[::1]:8080"},
                                            {"unix:a", "http://localhost"}};
    for (size_t at = 0; at < COUNT_OF(others); at++)
        assert_string_equal(
            load(WORDS("--listen", others[at][0], "--upstream", others[at][1]))->upstream.origin,
            others[at][1]);
}

TEST(options_that_need_another_say_so) {
    write_text("pem", "");
    assert_mentions(load_error(WORDS("--tls-cert", "pem")), "tls-key is missing");
    assert_mentions(load_error(WORDS("--tls-key", "pem")), "tls-cert is missing");
    assert_mentions(load_error(WORDS("--tls-cert", "pem", "--tls-key", "no")), "cannot read no");
    assert_mentions(load_error(WORDS("--ca-file", ".")), "is a folder");
    assert_string_equal(load(WORDS("--tls-cert", "pem", "--tls-key", "pem"))->tls_key, "pem");
    assert_mentions(load_error(WORDS("--shadow", "5%")), "shadow-out");
}

TEST(a_reload_takes_rules_and_keys_but_not_the_listener) {
    write_text("keys", "old");
    write_text("c2r.ini", "listen = 81\nthreads = 2\nclient-keys-file = keys\nheartbeat = 1s\n");
    struct config *first =
        config_retain((struct config *)load(WORDS("--config", "c2r.ini", "--on-loss", "drop")));
    load(NO_FLAGS);
    write_text("keys", "new");
    write_text("c2r.ini",
               "listen = 82\nclient-keys-file = keys\non-loss = chat\n[model *]\nchat = all");
    struct buf ignored = {0};
    struct buf why = {0};
    struct config *second = alloc_checked(config_reload(first, &ignored, &why));
    assert_slice(buf_slice(&ignored), "listen, threads");
    assert_true(key_set_has(&first->client_keys, S("old")));
    config_release(first);

    struct config *third = alloc_checked(config_reload(second, &ignored, &why));
    config_release(second);
    assert_string_equal(third->listen.text, "127.0.0.1:81");
    assert_int_equal(third->threads, 2);
    assert_int_equal(third->heartbeat, 10 * SECOND);
    assert_int_equal(third->on_loss, LOSS_DROP);
    assert_int_equal(third->rules.count, 1);
    assert_true(key_set_has(&third->client_keys, S("new")));
    assert_false(key_set_has(&third->client_keys, S("old")));
    config_release(third);
    buf_free(&ignored);
    buf_free(&why);
}

static void assert_reload_fails(const struct config *running, const char *cause) {
    struct buf ignored = {0};
    struct buf why = {0};
    assert_null(config_reload(running, &ignored, &why));
    assert_mentions(buf_text(&why), cause);
    buf_free(&ignored);
    buf_free(&why);
}

TEST(a_reload_is_judged_by_the_listener_that_is_open) {
    const struct config *running = load_file("listen = :80\nupstream-key = k\nclient-keys = c");
    write_text("c2r.ini", "listen = 127.0.0.1:80\nupstream-key = k");
    assert_reload_fails(running, "client keys");
    write_text("c2r.ini", "\n[model a]\nchat = half");
    assert_reload_fails(running, "c2r.ini:3: chat");
    remove("c2r.ini");
    assert_reload_fails(running, "cannot read c2r.ini");
    mkfifo("c2r.ini", 0600);
    assert_reload_fails(running, "cannot be read again");
}

TEST(what_has_no_effect_gets_a_warning) {
    setenv("C2R_CHAT", "all", true);
    setenv("C2R_UPSTRAEM_KEY", "SECRET", true);
    setenv("C2R_UNSET", "", true);
    setenv("C2R_PORT", "tcp://127.0.0.1:80", true);
    setenv("C2R_PORT_80_TCP_PROTO", "tcp", true);
    setenv("C2R_STORE_SERVICE_HOST", "127.0.0.1", true);
    write_text("c2r.ini", "[model a?]\n[model a*]\n[model b]\n[model abc*]\n[model *]\n[model c]");
    const struct config *config =
        load(WORDS("--upstream", "http://127.0.0.1:1", "--upstream", "http://127.0.0.1:2",
                   "--config", "c2r.ini", "--config", "c2r.ini"));
    static const char *const expected[] = {
        "[model abc*] never applies, because [model a*] comes first",
        "[model c] never applies, because [model *] comes first",
        "--upstream is given more than once, and only the last counts",
        "C2R_CHAT is ignored: chat belongs in the config file, in a section such as [model *]",
        "C2R_UPSTRAEM_KEY is ignored: serve has no such option",
    };
    assert_int_equal(config->warnings.count, COUNT_OF(expected));
    for (size_t at = 0; at < COUNT_OF(expected); at++)
        assert_string_equal(config->warnings.items[at], expected[at]);
}

TEST(an_upstream_is_one_url) {
    static const char *const lists[] = {
        "http://127.0.0.1:1/v1,http://127.0.0.1:2/v1", "http://127.0.0.1:1, HTTPS://127.0.0.1:2",
        "http://127.0.0.1/v1?a=b;http://127.0.0.2", "http://127.0.0.1/v1 http://127.0.0.2"};
    for (size_t at = 0; at < COUNT_OF(lists); at++)
        assert_mentions(load_error(WORDS("--upstream", lists[at])), "--upstream: give one URL");
    assert_string_equal(
        load(WORDS("--upstream", "http://127.0.0.1:1/a,b/https://127.0.0.2/v1"))->upstream.path,
        "/a,b/https://127.0.0.2/v1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(defaults_are_safe),
        IN_SCRATCH(a_flag_beats_a_variable_which_beats_the_file),
        IN_SCRATCH(a_mistaken_flag_is_named_with_the_nearest),
        IN_SCRATCH(another_command_mixes_its_own_options_with_shared_ones),
        IN_SCRATCH(keys_come_from_files_as_people_save_them),
        IN_SCRATCH(a_key_is_never_taken_from_argv_or_quoted),
        IN_SCRATCH(a_missing_secret_never_opens_the_proxy),
        IN_SCRATCH(a_held_key_needs_client_keys_beyond_loopback),
        IN_SCRATCH(a_proxy_is_not_its_own_upstream),
        IN_SCRATCH(options_that_need_another_say_so),
        IN_SCRATCH(a_reload_takes_rules_and_keys_but_not_the_listener),
        IN_SCRATCH(a_reload_is_judged_by_the_listener_that_is_open),
        IN_SCRATCH(what_has_no_effect_gets_a_warning),
        IN_SCRATCH(an_upstream_is_one_url),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
