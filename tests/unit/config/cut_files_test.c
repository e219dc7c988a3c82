#include "config/cut_files.h"

#include "unit/config_fixture.h"

#define RULES(port, share)                                                                         \
    "[model private-*]  # stays in the house\r\n"                                                  \
    "upstream = http://127.0.0.1:" port "/v1\r\n"                                                  \
    "upstream-key = house-key\r\n"                                                                 \
    "\n[model gpt-4o]\n"                                                                           \
    "upstream = 'http://127.0.0.1:8002/v1'\n"                                                      \
    "old-upstream: http://127.0.0.1:8003/v1\n"                                                     \
    "add = {\n  \"verbosity\": \"low\"\n}\n"                                                       \
    "rename = gpt-6-luna\n"                                                                        \
    "chat = " share "\n"

#define OPTIONS(keys)                                                                              \
    "upstream-key = held\nupstream = http://127.0.0.1:8000/v1\nclient_keys = " keys "\n"

static struct buf refusal;

static const struct config *load_with(const char *path, const char *text) {
    unsetenv("C2R_UPSTREAM");
    write_text("c2r.ini", "upstream = http://127.0.0.1:8000\nclient-keys-file = keys\n");
    write_text("keys", "key");
    write_text(path, text);
    return load(WORDS("--config", "c2r.ini"));
}

/* What a file watch would put in force once the file holds `text`. NULL if it would refuse. */
static struct config *watched_reload(const struct config *running, const char *path,
                                     struct slice text) {
    write_bytes(path, text);
    buf_clear(&refusal);
    struct config *reloaded = config_reload(running, &refusal, &refusal);
    if (reloaded && check_no_file_is_cut(reloaded, running, &refusal))
        return reloaded;
    config_release(reloaded);
    return NULL;
}

static bool is_taken(const char *path, const char *before, const char *after) {
    struct config *reloaded = watched_reload(load_with(path, before), path, slice_of(after));
    config_release(reloaded);
    return reloaded;
}

static bool same_endpoint(const struct endpoint *a, const struct endpoint *b) {
    return endpoints_share_origin(a, b) && strcmp(a->path, b->path) == 0;
}

static bool sends_alike(const struct config *a, const struct config *b, const char *model) {
    const struct rule *first = rule_find(a, slice_of(model));
    const struct rule *second = rule_find(b, slice_of(model));
    if (!first || !second)
        return !first && !second && same_endpoint(&a->upstream, &b->upstream);
    return same_endpoint(&first->upstream, &second->upstream) &&
           same_endpoint(&first->old_upstream, &second->old_upstream) &&
           (int)(first->chat * 1000) == (int)(second->chat * 1000) &&
           first->routes_other_paths == second->routes_other_paths;
}

static bool has_digest(const struct key_set *set, const unsigned char *digest) {
    for (size_t at = 0; at < set->count; at++)
        if (memcmp(set->digests[at], digest, SHA256_SIZE) == 0)
            return true;
    return false;
}

/* Whatever a cut leaves of `after`, each key and each model's server is from one whole file. */
static void assert_every_cut_is_harmless(const char *path, const char *before, const char *after) {
    static const char *const models[] = {"private-1", "gpt-4o", "other"};
    const struct config *running = load_with(path, before);
    struct config *whole = alloc_checked(watched_reload(running, path, slice_of(after)));
    for (size_t size = 0; size < strlen(after); size++) {
        struct config *cut = watched_reload(running, path, (struct slice){after, size});
        bool is_harmless = !cut || cut->client_keys.count;
        for (size_t at = 0; cut && at < cut->client_keys.count; at++)
            is_harmless &= has_digest(&running->client_keys, cut->client_keys.digests[at]) ||
                           has_digest(&whole->client_keys, cut->client_keys.digests[at]);
        for (size_t at = 0; cut && at < COUNT_OF(models); at++)
            is_harmless &=
                sends_alike(cut, running, models[at]) || sends_alike(cut, whole, models[at]);
        if (!is_harmless)
            fail_msg("this was taken: %.*s", (int)size, after);
        config_release(cut);
    }
    config_release(whole);
}

TEST(no_cut_of_a_config_file_lets_a_stranger_in_or_moves_prompts) {
    static const char *const files[] = {
        OPTIONS("alpha-1, beta-2") RULES("8001", "90%"),
        OPTIONS("gamma-33") RULES("9001", "100%"),
        "\xef\xbb\xbf# A comment\n" OPTIONS("\"alpha-1-longer\"") RULES("8001", "0.5%"),
    };
    for (size_t before = 0; before < COUNT_OF(files); before++)
        for (size_t after = 0; after < COUNT_OF(files); after++)
            assert_every_cut_is_harmless("c2r.ini", files[before], files[after]);
    assert_every_cut_is_harmless("c2r.ini", OPTIONS("alpha-1"), OPTIONS("gamma-33"));
    buf_free(&refusal);
}

TEST(no_cut_of_a_key_file_lets_a_wrong_key_in) {
    static const char *const files[] = {"alpha-1\nbeta-2\n", "# ours\r\ngamma-33, 'alpha-1'\r\n",
                                        "alpha-1-longer\n# beta-2\n"};
    for (size_t before = 0; before < COUNT_OF(files); before++)
        for (size_t after = 0; after < COUNT_OF(files); after++)
            assert_every_cut_is_harmless("keys", files[before], files[after]);
    assert_every_cut_is_harmless("keys", "alpha-1,beta-2", "gamma-3,delta-4");
    buf_free(&refusal);
}

TEST(the_refusal_names_what_would_be_lost_and_the_remedy) {
    assert_false(is_taken("c2r.ini", OPTIONS("a") RULES("8001", "all"), OPTIONS("a")));
    assert_mentions(buf_text(&refusal),
                    "[model private-*] would lose its upstream; this change needs SIGHUP");
    assert_false(is_taken("c2r.ini", OPTIONS("a") "[model m]\nupstream-key = k\n",
                          OPTIONS("a") "[model m]\n"));
    assert_mentions(buf_text(&refusal), "[model m] would lose its upstream-key");
    assert_false(is_taken("keys", "first-key", "first"));
    assert_mentions(buf_text(&refusal), "keys looks cut short");
    buf_free(&refusal);
}

#define BASE "upstream = http://127.0.0.1:8000\n"

TEST(ordinary_edits_are_taken) {
    const char *rules = BASE "[model a]\nrename = gpt-6-luna\nchat = 90%\n";
    assert_false(is_taken("c2r.ini", rules, BASE "[model a]\nrename = gpt"));
    assert_true(is_taken("c2r.ini", rules, BASE "[model a]\nrename = gpt-6-luna\n"));
    assert_true(is_taken("c2r.ini", rules, BASE "[model a]\nrename = gpt-6-luna"));
    assert_true(is_taken("c2r.ini", rules, BASE "[model *]\nchat = all"));
    assert_true(is_taken("c2r.ini", rules, BASE));
    assert_true(
        is_taken("c2r.ini", OPTIONS("a") RULES("1", "5%"), OPTIONS("b") RULES("2", "none")));
    assert_true(is_taken("keys", "one\ntwo\n", "one\n"));
    assert_true(is_taken("keys", "one,two", "one"));
    assert_true(is_taken("keys", "one\r\ntwo\r\n", "two"));
    assert_true(is_taken("keys", "old", "new"));
    assert_true(is_taken("keys", "a-long-key\n", "short\n"));
    buf_free(&refusal);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(no_cut_of_a_config_file_lets_a_stranger_in_or_moves_prompts),
        IN_SCRATCH(no_cut_of_a_key_file_lets_a_wrong_key_in),
        IN_SCRATCH(the_refusal_names_what_would_be_lost_and_the_remedy),
        IN_SCRATCH(ordinary_edits_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
