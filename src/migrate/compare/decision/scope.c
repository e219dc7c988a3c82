#include "migrate/compare/decision/scope.h"

#include "base/file.h"
#include "migrate/compare/line_file.h"
#include "migrate/compare/verdict.h"
#include "json/write.h"

enum { MAX_FILE_SIZE = 64 * 1024 };

const struct thresholds DEFAULT_THRESHOLDS = {.margin = 0.05,
                                              .min_coverage = 0.98,
                                              .max_error_rise = 0.01,
                                              .max_token_ratio = 1.5,
                                              .max_time_ratio = 1.5};

bool scope_write(const struct scope *scope, const char *path, struct buf *why) {
    const struct thresholds *thresholds = &scope->thresholds;
    struct buf text = {0};
    json_open_object(&text, NULL);
    json_put_int(&text, "version", RESULTS_VERSION);
    json_put_int(&text, "entries", (int64_t)scope->entries);
    json_put_int(&text, "unreadable", (int64_t)scope->unreadable);
    json_put_int(&text, "beyond_limit", (int64_t)scope->beyond_limit);
    json_put_text(&text, "prices", scope->prices);
    json_put_bool(&text, "allow_chat", thresholds->allows_chat);
    buf_printf(&text,
               ",\"margin\":%.15g,\"min_coverage\":%.15g,\"max_error_rise\":%.15g,"
               "\"max_token_ratio\":%.15g,\"max_time_ratio\":%.15g}\n",
               thresholds->margin, thresholds->min_coverage, thresholds->max_error_rise,
               thresholds->max_token_ratio, thresholds->max_time_ratio);
    bool ok = line_file_replace(path, buf_slice(&text), why);
    buf_free(&text);
    return ok;
}

struct scope scope_read(struct arena *arena, const char *path) {
    struct buf text = {0};
    const json *root = file_read(path, MAX_FILE_SIZE, &text)
                           ? json_parse(arena, arena_copy(arena, buf_slice(&text)), NULL)
                           : NULL;
    struct slice prices = json_text(arena, json_get(root, "prices"));
    const struct thresholds *defaults = &DEFAULT_THRESHOLDS;
    struct scope scope = {
        .is_known = count_in(root, "entries") > 0,
        .entries = count_in(root, "entries"),
        .unreadable = count_in(root, "unreadable"),
        .beyond_limit = count_in(root, "beyond_limit"),
        .prices = prices.size ? arena_copy(arena, prices).data : NULL,
        .thresholds = {json_number(json_get(root, "margin"), defaults->margin),
                       json_number(json_get(root, "min_coverage"), defaults->min_coverage),
                       json_number(json_get(root, "max_error_rise"), defaults->max_error_rise),
                       json_number(json_get(root, "max_token_ratio"), defaults->max_token_ratio),
                       json_number(json_get(root, "max_time_ratio"), defaults->max_time_ratio),
                       json_is_true(json_get(root, "allow_chat"))},
    };
    buf_free(&text);
    return scope;
}
