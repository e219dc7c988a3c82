#include "migrate/compare/result.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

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

void result_open(const struct comparison *comparison, struct buf *out) {
    json_open_object(out, NULL);
    json_put_int(out, "version", RESULTS_VERSION);
    json_put_int(out, "index", (int64_t)comparison->index);
    buf_printf(out, ",\"fingerprint\":\"%016" PRIx64 "\"", comparison->fingerprint);
}

uint64_t result_fingerprint(const json *line) {
    struct slice hex = json_escaped(json_get(line, "fingerprint"));
    return hex.size ? strtoull(hex.data, NULL, 16) : 0; /* it stops at the closing quote */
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

static void put_skip(const struct comparison *comparison, struct buf *out) {
    const char *cause = cause_name(CAUSE_SIDE_EFFECTS);
    json_put_text(out, "cause", cause);
    buf_printf(out, ",\"differences\":[{\"cause\":\"%s\"", cause);
    json_put_string(out, "path", buf_slice(&comparison->side_effect));
    buf_add_text(out, ",\"old\":null,\"new\":null,\"confirmed\":true}],\"unsettled\":false,"
                      "\"disagreement\":null,\"changes\":\"\",\"translated\":null");
}

/* The fields that the bridge dropped, some perhaps only after the upstream had rejected them. */
static struct capabilities dropped_in(struct slice changed) {
    struct capabilities capabilities = {0};
    while (changed.size) {
        struct slice change = slice_trim(slice_take_until(&changed, ','));
        if (slice_take_suffix(&change, "=dropped"))
            capabilities.dropped |= field_set_of(change);
    }
    return capabilities;
}

static void put_translation(const struct comparison *comparison, struct buf *out) {
    const struct request_spec *spec = &comparison->specs[SIDE_NEW];
    const json *reply = *VEC_LAST(&comparison->samples.of[SIDE_NEW]);
    struct slice changed = json_escaped(json_get(reply, "changes"));
    struct request_options options = spec->options.translation;
    struct chat_request request;
    struct translation translation = {0};
    struct api_error error = {0};
    struct buf text = {0};
    request_spec_request(spec, &request);
    capabilities_add(&options.capabilities, dropped_in(changed));
    if (translate_request(&request, &options, &translation, &error))
        rope_flatten(&translation.body, &text);
    secrets_put(&comparison->secrets, out, "translated",
                json_parse_within(&request.arena, buf_slice(&text), SIZE_MAX, NULL));
    json_put_escaped(out, "changes", changed);
    buf_free(&text);
    api_error_free(&error);
    translation_free(&translation);
    chat_request_free(&request);
}

void result_write(const struct comparison *comparison, const char *source, struct buf *out) {
    result_open(comparison, out);
    json_put_int(out, "line", (int64_t)comparison->line);
    json_put_text(out, "verdict", verdict_name(comparison->assessment.verdict));
    json_put_text(out, "source", source);
    if (comparison->id.size)
        json_put_string(out, "id", buf_slice(&comparison->id));
    else
        json_put_text(out, "id", NULL);
    json_put_int(out, "time", time(NULL));
    put_upstreams(comparison, out);
    json_put_int(out, "samples", (int64_t)comparison->runner->first_round);
    if (comparison->assessment.verdict == VERDICT_SKIPPED) {
        put_skip(comparison, out);
    } else {
        json_put_raw(out, NULL, buf_slice(&comparison->assessment.details));
        put_translation(comparison, out);
        json_open_object(out, "models");
        for (enum side side = 0; side < SIDE_COUNT; side++)
            json_put_string(out, side_name(side), comparison->models[side]);
        json_close_object(out);
    }
    secrets_put(&comparison->secrets, out, "request", comparison->request);
    for (size_t party = 0; party < (comparison->runner->judge ? PARTY_COUNT : SIDE_COUNT);
         party++) {
        json_open_array(out, side_name(party));
        VEC_EACH(reply, &comparison->samples.of[party])
            json_put_value(out, NULL, *reply);
        json_close_array(out);
    }
    buf_add_text(out, "}\n");
}
