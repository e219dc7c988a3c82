#include "translate/reply/content_filter.h"

#include "json/write.h"

/* Larger filter results are left out, since every choice keeps a copy in memory. */
enum { MAX_RESULTS_SIZE = 8192 };

/* Azure may filter a text in several pieces. Returns the results for the piece that was blocked, or
 * else for the first piece. A NULL `source` matches any. */
static const json *find_results(const json *holder, const char *source) {
    const json *first = NULL;
    JSON_EACH(filter, json_get(holder, "content_filters")) {
        const json *results = json_get(filter, "content_filter_results");
        if (json_kind(results) != JSON_OBJECT || json_raw(results).size > MAX_RESULTS_SIZE ||
            (source && !json_is(json_get(filter, "source_type"), source)))
            continue;
        if (json_is_true(json_get(filter, "blocked")))
            return results;
        first = first ? first : results;
    }
    return first;
}

void content_filter_put_results(struct buf *out, const json *holder, const char *source) {
    const json *results = find_results(holder, source);
    if (results)
        json_put_compact(out, NULL, results);
}

bool content_filter_put_inner_error(struct buf *out, const json *holder) {
    const json *results = find_results(holder, NULL);
    if (results) {
        json_put_raw(out, "innererror", S("{\"code\":\"ResponsibleAIPolicyViolation\""));
        json_put_compact(out, "content_filter_result", results);
        json_close_object(out);
    }
    return results;
}
