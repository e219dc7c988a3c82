#include "migrate/compare/result.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>

#include "schema/equal.h"
#include "json/write.h"

static bool make_folders(const char *folder, struct buf *why) {
    struct buf path = {0};
    bool ok = true;
    for (struct slice rest = slice_of(folder); ok && rest.size; buf_add_char(&path, '/')) {
        buf_add(&path, slice_take_until(&rest, '/'));
        ok = !path.size || mkdir(buf_text(&path), S_IRWXU) == 0 || errno == EEXIST ||
             explain(why, "cannot create %s: %s", buf_text(&path), strerror(errno));
    }
    buf_free(&path);
    return ok;
}

bool results_open(struct line_file *file, const char *folder, struct buf *why) {
    struct buf path = {0};
    buf_printf(&path, "%s/" RESULTS_NAME, folder);
    bool ok = make_folders(folder, why) && line_file_open(file, buf_text(&path), why);
    buf_free(&path);
    return ok;
}

bool result_check(const struct jsonl_reader *line, const char *source, struct buf *why) {
    if (verdict_of(line->value) == VERDICT_COUNT)
        return explain(why,
                       "%s:%zu is not a result of format version %d or earlier; use another folder",
                       line->path, line->number, RESULTS_VERSION);
    if (!json_is(json_get(line->value, "source"), source))
        return explain(
            why, "%s would mix the results of compare and of shadow traffic; use another folder",
            line->path);
    return true;
}

void result_open(size_t index, uint64_t fingerprint, struct buf *out) {
    json_open_object(out, NULL);
    json_put_int(out, "version", RESULTS_VERSION);
    json_put_int(out, "index", (int64_t)index);
    put_hash(out, "fingerprint", fingerprint);
}

static void put_upstreams(const struct comparison *comparison, struct buf *out) {
    struct buf url = {0};
    json_open_object(out, "upstreams");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct endpoint *endpoint = &comparison->specs[side].endpoint;
        buf_clear(&url);
        buf_printf(&url, "%s%s", endpoint->origin, endpoint->path);
        json_put_string(out, side_name(side), buf_slice(&url));
    }
    json_close_object(out);
    buf_free(&url);
}

const char *result_change(const json *earlier, const struct comparison *comparison) {
    struct arena arena = {0};
    struct buf text = {0};
    json_open_object(&text, NULL);
    put_upstreams(comparison, &text);
    secrets_put(&comparison->secrets, &text, "request", comparison->request);
    json_close_object(&text);
    const json *now = json_parse_within(&arena, buf_slice(&text), SIZE_MAX, NULL);
    bool has_deployment = *comparison->specs[SIDE_OLD].endpoint.deployment ||
                          *comparison->specs[SIDE_NEW].endpoint.deployment;
    const char *change =
        !json_equal(json_get(now, "request"), json_get(earlier, "request"))       ? "the request"
        : !json_equal(json_get(now, "upstreams"), json_get(earlier, "upstreams")) ? "an upstream"
        : has_deployment ? "a deployment, the model rule or --on-loss"
                         : "the model rule or --on-loss";
    buf_free(&text);
    arena_free(&arena);
    return change;
}

static void put_rule_and_models(const struct comparison *comparison, struct buf *out) {
    json_put_string(out, "rule", buf_slice(&comparison->specs[SIDE_NEW].rule));
    json_open_array(out, "rule_upstreams");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (comparison->specs[side].is_rule_upstream)
            json_put_text(out, NULL, side_name(side));
    json_close_array(out);
    json_put_text(out, "question", question_name(samples_question(&comparison->samples)));
    json_open_object(out, "models");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        json_put_string(out, side_name(side), comparison->models[side]);
    json_close_object(out);
}

static void put_skip(const struct comparison *comparison, struct buf *out) {
    const char *cause = cause_name(CAUSE_SIDE_EFFECTS);
    json_put_text(out, "cause", cause);
    buf_printf(out, ",\"differences\":[{\"cause\":\"%s\"", cause);
    json_put_string(out, "path", buf_slice(&comparison->side_effect));
    buf_add_text(out, ",\"old\":null,\"new\":null,\"confirmed\":true}],\"unsettled\":false,"
                      "\"disagreement\":null,\"changes\":\"\",\"translated\":null");
}

void result_write(const struct comparison *comparison, const char *source, struct buf *out) {
    result_open(comparison->index, comparison->fingerprint, out);
    json_put_int(out, "line", (int64_t)comparison->line);
    json_put_text(out, "verdict", verdict_name(comparison->assessment.verdict));
    json_put_text(out, "source", source);
    json_put_string_or_null(out, "id", buf_slice(&comparison->id));
    json_put_int(out, "time", time(NULL));
    put_upstreams(comparison, out);
    json_put_int(out, "samples", (int64_t)comparison->runner->first_round);
    if (comparison->assessment.verdict == VERDICT_SKIPPED) {
        put_skip(comparison, out);
    } else {
        json_put_raw(out, NULL, buf_slice(&comparison->assessment.details));
        comparison_put_sent(comparison, out);
        json_put_escaped(
            out, "changes",
            json_escaped(json_get(*VEC_LAST(&comparison->samples.of[SIDE_NEW]), "changes")));
        grade_put(&comparison->grade, &comparison->samples, &comparison->secrets, out);
    }
    put_rule_and_models(comparison, out);
    secrets_put(&comparison->secrets, out, "request", comparison->request);
    for (size_t party = 0; party < (comparison->samples.of[JUDGE].count ? PARTY_COUNT : SIDE_COUNT);
         party++) {
        json_open_array(out, side_name(party));
        VEC_EACH(reply, &comparison->samples.of[party])
            json_put_value(out, NULL, *reply);
        json_close_array(out);
    }
    buf_add_text(out, "}\n");
}
