/* A config file either loads, and then reloads to no change, or is refused with a cause. */
#include "config/config.h"
#include "fuzz/fuzz.h"

static void fuzz(struct slice input, struct arena *arena) {
    /* These would have it open whatever path, or look up whatever host, the fuzzer made up. */
    static const char *const reach_out[] = {"file", "tls", "listen"};
    for (size_t at = 0; at < COUNT_OF(reach_out); at++)
        if (slice_contains_nocase(input, reach_out[at]))
            return;
    char *words[] = {(char[]){"serve"}, (char[]){"--upstream=http://127.0.0.1:9"},
                     (char[]){"--config"}, as_file(input), NULL};
    struct buf why = {0};
    struct config *config =
        config_load(&serve_syntax, COUNT_OF(words) - 1, words, NULL, NULL, &why);
    REQUIRE(!config == (why.size > 0));
    if (config) {
        struct buf ignored = {0};
        struct config *again = config_reload(config, &ignored, &why);
        REQUIRE(again && ignored.size == 0 && again->rules.count == config->rules.count);
        REQUIRE(config->threads >= 1 && config->threads <= MAX_THREADS);
        VEC_EACH(rule, &config->rules)
            REQUIRE(!rule->add ||
                    json_kind(json_parse(arena, slice_of(rule->add), NULL)) == JSON_OBJECT);
        config_release(again);
        buf_free(&ignored);
    }
    config_release(config);
    buf_free(&why);
}
