#include "translate/reply/envelope.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "translate/reply/content_filter.h"
#include "json/write.h"

enum {
    NATIVE_ID_LEN = 29,     /* the length of OpenAI's own Chat ids, without the prefix */
    MAX_SHORT_ID_LEN = 31,  /* the longest id left unhashed; 40 with the prefix */
    MAX_REPEATED_LEN = 1024 /* the longest id or model name, since every chunk repeats them */
};

static const char *const chat_tiers[] = {"default", "flex", "scale", "priority",
                                         "fast",    "auto", NULL};

static void read_echoes(struct envelope *envelope, const json *response) {
    const json *format = json_get(json_get(json_get(response, "text"), "format"), "type");
    const json *effort = json_get(json_get(response, "reasoning"), "effort");
    if (!json_is_empty(format))
        envelope->format_echo = json_is(format, "text") ? ECHOES_TEXT_FORMAT : ECHOES_JSON_FORMAT;
    if (!json_is_empty(effort))
        envelope->effort_echo = json_is(effort, "none") ? ECHOES_EFFORT_NONE : ECHOES_SOME_EFFORT;
}

void envelope_read_start(struct envelope *envelope, const json *response) {
    read_echoes(envelope, response);
    if (envelope->id.size == 0)
        buf_set(&envelope->id, json_escaped(json_get(response, "id")));
    if (envelope->model.size == 0) {
        struct arena arena = {0};
        buf_set(&envelope->model,
                utf8_head(json_text(&arena, json_get(response, "model")), MAX_REPEATED_LEN));
        arena_free(&arena);
    }
    if (!envelope->has_created) {
        double seconds = json_number(json_get(response, "created_at"), -1);
        envelope->has_created = seconds >= 0 && seconds < 0x1p53;
        envelope->created = envelope->has_created ? (int64_t)seconds : 0;
    }
}

void envelope_read_end(struct envelope *envelope, const json *response) {
    const json *metadata = json_get(response, "metadata");
    const json *input = json_get(json_get(response, "moderation"), "input");
    const json *output = json_get(json_get(response, "moderation"), "output");
    envelope_read_start(envelope, response);
    envelope->service_tier = json_one_of(json_get(response, "service_tier"), chat_tiers);
    usage_add(&envelope->usage, json_get(response, "usage"));
    if (envelope->prompt_filter_results.size == 0)
        content_filter_put_results(&envelope->prompt_filter_results, response, "prompt");
    if (envelope->metadata.size == 0 && json_kind(metadata) == JSON_OBJECT &&
        !json_is_empty(metadata))
        json_put_compact(&envelope->metadata, NULL, metadata);
    if (envelope->input_moderation.size == 0 && json_is_set(input))
        json_put_compact(&envelope->input_moderation, NULL, input);
    if (json_is_set(output))
        json_put_compact(&envelope->output_moderation, NULL, output);
}

/* Applications keep ids in database columns sized for Chat's ids. So a long id is replaced by its
 * hash, unless the id is needed to find a stored response. */
static void add_id(struct slice id, bool stored, struct buf *out) {
    if (id.size && id.size <= (stored ? MAX_REPEATED_LEN : MAX_SHORT_ID_LEN)) {
        buf_add(out, id);
        return;
    }
    size_t start = out->size;
    uint64_t bits[] = {hash_quick(0, id), hash_quick(1, id)};
    if (id.size == 0)
        random_fill(bits, sizeof bits);
    buf_add_hex(out, (struct slice){(const char *)bits, sizeof bits});
    out->size = start + NATIVE_ID_LEN;
}

void envelope_put_identity(const struct envelope *envelope, const char *object,
                           const struct reply_spec *spec, int64_t now, struct buf *out) {
    json_put_raw(out, "id", S("\"" COMPLETION_ID_PREFIX));
    add_id(buf_slice(&envelope->id), spec->stored, out);
    if (spec->stored && spec->extra_choices)
        buf_add_text(out, SEVERAL_RESPONSES_SUFFIX);
    buf_add_char(out, '"');
    json_put_escaped(out, "object", slice_of(object));
    json_put_int(out, "created", envelope->has_created ? envelope->created : now);
    json_put_string(out, "model",
                    envelope->model.size ? buf_slice(&envelope->model)
                                         : utf8_head(spec->model, MAX_REPEATED_LEN));
}

void envelope_put_usage(const struct envelope *envelope, struct buf *out) {
    usage_put(&envelope->usage, out);
}

void envelope_put_prompt_filter_results(const struct envelope *envelope, struct buf *out) {
    if (envelope->prompt_filter_results.size == 0)
        return;
    json_put_raw(out, "prompt_filter_results", S("[{\"prompt_index\":0"));
    json_put_raw(out, "content_filter_results", buf_slice(&envelope->prompt_filter_results));
    buf_add_text(out, "}]");
}

/* Writes moderation results as the list that Chat uses. If any result is an error, writes only that
 * error. */
static void put_moderation_results(struct buf *out, const char *key, const struct buf *results) {
    if (results->size == 0)
        return;
    struct arena arena = {0};
    struct buf text = {0};
    json_open_array(&text, NULL);
    buf_add(&text, buf_slice(results));
    json_close_array(&text);
    const json *list = json_parse(&arena, buf_slice(&text), NULL);
    const json *failure = json_first(list);
    while (json_is(json_get(failure, "type"), "moderation_result"))
        failure = json_next(failure);
    if (failure) {
        json_put_value(out, key, failure);
    } else {
        json_put_raw(out, key, S("{\"type\":\"moderation_results\""));
        json_put_value(out, "model", json_get(json_first(list), "model"));
        json_put_raw(out, "results", buf_slice(&text));
        json_close_object(out);
    }
    buf_free(&text);
    arena_free(&arena);
}

bool envelope_is_moderated(const struct envelope *envelope) {
    return envelope->input_moderation.size || envelope->output_moderation.size;
}

void envelope_put_moderation(const struct envelope *envelope, struct buf *out) {
    json_open_object(out, "moderation");
    put_moderation_results(out, "input", &envelope->input_moderation);
    put_moderation_results(out, "output", &envelope->output_moderation);
    json_close_object(out);
}

size_t envelope_held(const struct envelope *envelope) {
    return envelope->id.size + envelope->metadata.size + envelope->input_moderation.size +
           envelope->output_moderation.size;
}

void envelope_free(struct envelope *envelope) {
    buf_free(&envelope->id);
    buf_free(&envelope->model);
    buf_free(&envelope->metadata);
    buf_free(&envelope->prompt_filter_results);
    usage_free(&envelope->usage);
    buf_free(&envelope->input_moderation);
    buf_free(&envelope->output_moderation);
}
