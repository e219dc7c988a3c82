#include "translate/request/fields.h"

#include <limits.h>

/* The path of the field that a handler is translating. */
#define HERE AT_FIELD(mapping->chat.data)

enum { MAX_TOP_LOGPROBS = 20 };

/* Writes the field's Responses name as a JSON key, and returns the buffer for its value. */
static struct buf *open_target(struct context *c, const struct field_mapping *mapping) {
    struct slice name = slice_of(mapping->responses);
    struct buf *out = slice_take_prefix(&name, "text.")        ? &c->text
                      : slice_take_prefix(&name, "reasoning.") ? &c->reasoning
                                                               : c->json;
    json_put_key(out, name.data);
    return out;
}

static bool read_int(struct context *c, const struct field_mapping *mapping, const json *value,
                     int64_t min, int64_t max, int64_t *number) {
    if (!json_to_int(value, number))
        return invalid(c, HERE, "expected a whole number");
    if (*number < min)
        return invalid(c, HERE, "expected at least %lld", (long long)min);
    return *number <= max || invalid(c, HERE, "expected at most %lld", (long long)max);
}

static bool copy(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (!json_is_empty(value))
        buf_add(open_target(c, mapping), json_raw(value));
    return true;
}

static bool drop(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (!json_is_empty(value))
        dropped(c, HERE, mapping->why);
    return true;
}

static bool refuse(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (json_kind(value) == JSON_BOOL ? json_is_true(value) : !json_is_empty(value))
        refused(c, HERE, mapping->why);
    return true;
}

static bool model(struct context *c, const struct field_mapping *mapping, const json *value) {
    c->out->spec.model = arena_copy(&c->out->spec.arena, json_text(&c->scratch, value));
    return json_is_empty(value) ? invalid(c, HERE, "it is empty") : copy(c, mapping, value);
}

static bool penalty(struct context *c, const struct field_mapping *mapping, const json *value) {
    double amount = json_number(value, 0);
    if (amount == 0)
        return true;
    /* The range is checked here, because the upstream's rejection would be mistaken for a sign that
     * the model takes no penalties. */
    if (amount < -2 || amount > 2)
        return invalid(c, HERE, "expected a number from -2 to 2");
    return copy(c, mapping, value);
}

static bool short_id(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (!json_is_empty(value))
        put_short_id(c, HERE, mapping->responses, value);
    return true;
}

static bool effort(struct context *c, const struct field_mapping *mapping, const json *value) {
    return c->is_effort_chosen || copy(c, mapping, value);
}

static bool token_limit(struct context *c, const struct field_mapping *mapping, const json *value) {
    struct reply_spec *spec = &c->out->spec;
    int64_t limit = 0;
    if (json_int(value, 0) == -1) /* means no limit on the Chat endpoints of self-hosted servers */
        return true;
    if (!read_int(c, mapping, value, 1, INT64_MAX, &limit))
        return false;
    const json *newer = get_field(c, "max_completion_tokens");
    if (newer && newer != value) {
        if (json_int(newer, 0) != limit)
            dropped(c, HERE, "max_completion_tokens is given too");
        return true;
    }
    int64_t allowance = reasoning_allowance(c, limit);
    if (!has_quirk(c, QUIRK_NO_TOKEN_LIMIT)) {
        spec->limit_sent = limit + allowance;
        if (spec->limit_sent < MIN_OUTPUT_TOKENS && !has_quirk(c, QUIRK_SMALL_LIMITS))
            spec->limit_sent = MIN_OUTPUT_TOKENS;
        c->out->limit_sent = spec->limit_sent;
        buf_add_int(open_target(c, mapping), spec->limit_sent);
        c->out->adds_allowance = allowance > 0;
    }
    if (spec->limit_sent != limit) {
        spec->token_limit = limit;
        c->may_cut = true;
        emulated(c, HERE);
    }
    return true;
}

static bool choices(struct context *c, const struct field_mapping *mapping, const json *value) {
    int64_t count = 0;
    if (!read_int(c, mapping, value, 1, MAX_CHOICES, &count))
        return false;
    c->out->spec.extra_choices = (size_t)count - 1;
    if (count > 1)
        emulated(c, HERE);
    return true;
}

/* The proxy searches the reply for stop sequences even if the server does too, since that is
 * harmless. */
static bool add_stop(struct context *c, const struct path *path, const json *value) {
    struct reply_spec *spec = &c->out->spec;
    if (!expect_kind(c, path, value, STRING | REQUIRED))
        return false;
    if (json_escaped(value).size > MAX_STOP_LEN)
        return invalid(c, path, "it is longer than %d bytes", MAX_STOP_LEN);
    if (!json_is_empty(value)) {
        spec->stops[spec->stop_count++] = arena_copy(&spec->arena, json_text(&c->scratch, value));
        if (!(c->options->capabilities.native & field_set_of(S("stop")))) {
            c->may_cut = true;
            emulated(c, path);
        }
    }
    return true;
}

static bool stop(struct context *c, const struct field_mapping *mapping, const json *value) {
    size_t count = MAX(json_count(value), 1);
    c->out->spec.stops = arena_alloc(&c->out->spec.arena, count * sizeof(struct slice));
    if (json_kind(value) == JSON_STRING)
        return add_stop(c, HERE, value);
    if (count > MAX_STOPS)
        return invalid(c, HERE, "expected at most %d sequences", MAX_STOPS);
    return translate_each(c, HERE, value, add_stop);
}

static bool logprobs(struct context *c, const struct field_mapping *mapping, const json *value) {
    (void)mapping;
    c->out->spec.logprobs = json_is_true(value);
    return true;
}

static bool top_logprobs(struct context *c, const struct field_mapping *mapping,
                         const json *value) {
    int64_t count = 0;
    if (!read_int(c, mapping, value, 0, MAX_TOP_LOGPROBS, &count))
        return false;
    if (count && !json_is_true(get_field(c, "logprobs")))
        return invalid(c, HERE, "it needs 'logprobs' to be true");
    return count == 0 || copy(c, mapping, value);
}

static bool modalities(struct context *c, const struct field_mapping *mapping, const json *value) {
    JSON_EACH(modality, value)
        if (!json_is(modality, "text"))
            refused(c, HERE, mapping->why);
    return true;
}

static bool stream_options(struct context *c, const struct field_mapping *mapping,
                           const json *value) {
    const json *usage;
    const json *obfuscation;
    if (!READ_OBJECT(c, HERE, value, {"include_usage", BOOL, &usage},
                     {"include_obfuscation", BOOL, &obfuscation}))
        return false;
    c->out->spec.include_usage = json_is_true(usage);
    if (obfuscation && c->out->spec.stream && c->form != FORM_OBJECT) {
        json_open_object(c->json, mapping->responses);
        json_put_value(c->json, "include_obfuscation", obfuscation);
        json_close_object(c->json);
    }
    return true;
}

static bool put_json_schema(struct context *c, const struct path *path, const json *wrapper,
                            struct buf *out) {
    const json *name;
    const json *description;
    const json *schema;
    const json *strict;
    if (!READ_OBJECT(c, path, wrapper, {"name", STRING | REQUIRED, &name},
                     {"description", STRING, &description}, {"schema", OBJECT, &schema},
                     {"strict", BOOL, &strict}))
        return false;
    json_put_value(out, "name", name);
    json_put_value(out, "description", description);
    json_put_value(out, "strict", strict);
    json_put_raw(out, "schema", schema ? json_raw(schema) : S("{\"type\":\"object\"}"));
    return true;
}

static bool response_format(struct context *c, const struct field_mapping *mapping,
                            const json *value) {
    const json *type;
    const json *wrapper;
    if (json_is_empty(value))
        return true;
    if (!READ_OBJECT(c, HERE, value, {"type", STRING | REQUIRED, &type},
                     {"json_schema", OBJECT, &wrapper}))
        return false;
    bool has_schema = json_is(type, "json_schema");
    if (!has_schema && !json_is(type, "json_object") && !json_is(type, "text"))
        return invalid_name(c, AT_MEMBER(HERE, "type"), type,
                            "'text', 'json_object' or 'json_schema'");
    struct buf *out = open_target(c, mapping);
    json_open_object(out, NULL);
    if (json_is(type, "json_object") && has_quirk(c, QUIRK_NO_JSON_OBJECT)) {
        buf_add_text(
            out, "\"type\":\"json_schema\",\"name\":\"object\",\"schema\":{\"type\":\"object\"}");
        emulated(c, HERE);
    } else {
        json_put_value(out, "type", type);
    }
    if (has_schema && !put_json_schema(c, AT_MEMBER(HERE, "json_schema"), wrapper, out))
        return false;
    if (!has_schema && !json_is_empty(wrapper))
        dropped(c, AT_MEMBER(HERE, "json_schema"), "the format's type is another");
    json_close_object(out);
    return true;
}

static bool previous_id(struct context *c, const struct field_mapping *mapping, const json *value) {
    struct slice id = json_text(&c->scratch, value);
    if (slice_take_prefix(&id, COMPLETION_ID_PREFIX))
        slice_take_suffix(&id, SEVERAL_RESPONSES_SUFFIX);
    if (id.size)
        json_put_string(c->json, mapping->responses, id);
    return true;
}

static bool output_limit(struct context *c, const struct field_mapping *mapping,
                         const json *value) {
    if (get_field(c, "max_tokens") || get_field(c, "max_completion_tokens"))
        return drop(c, mapping, value);
    return token_limit(c, mapping, value);
}

static bool second_input(struct context *c, const struct field_mapping *mapping,
                         const json *value) {
    return json_is_empty(value) || invalid(c, HERE, "%s", mapping->why);
}

static const char NO_EQUIVALENT[] = "the Responses API has no equivalent";
static const char NO_AUDIO[] = "the Responses API gives no audio";

/* A row's arguments are the Chat name, JSON kinds, fate, Responses name and handler. Optionally,
 * `why` and designated initialisers for other members follow. */
#define FIELD(name, ...)                                                                           \
    { .chat = SLICE_INIT(name), __VA_ARGS__ }

const struct field_mapping field_mappings[] = {
    FIELD("model", STRING, FATE_TRANSLATED, "model", model),
    FIELD("messages", ARRAY, FATE_TRANSLATED, "input", NULL),
    FIELD("stream", BOOL, FATE_TRANSLATED, "stream", NULL),
    FIELD("stream_options", OBJECT, FATE_TRANSLATED, "stream_options", stream_options),
    FIELD("tools", ARRAY, FATE_TRANSLATED, "tools", NULL),
    FIELD("tool_choice", STRING | OBJECT, FATE_TRANSLATED, "tool_choice", NULL,
          .chat_default = "auto"),
    FIELD("parallel_tool_calls", BOOL, FATE_TRANSLATED, "parallel_tool_calls", NULL),
    FIELD("temperature", NUMBER, FATE_TRANSLATED, "temperature", copy, .role = ROLE_TUNING,
          .chat_default = "1"),
    FIELD("top_p", NUMBER, FATE_TRANSLATED, "top_p", copy, .role = ROLE_TUNING,
          .chat_default = "1"),
    FIELD("max_completion_tokens", NUMBER, FATE_TRANSLATED, "max_output_tokens", token_limit),
    FIELD("max_tokens", NUMBER, FATE_TRANSLATED, "max_output_tokens", token_limit),
    FIELD("response_format", OBJECT, FATE_TRANSLATED, "text.format", response_format,
          .chat_default = "text"),
    FIELD("verbosity", STRING, FATE_TRANSLATED, "text.verbosity", copy, .role = ROLE_TUNING),
    FIELD("reasoning_effort", STRING, FATE_TRANSLATED, "reasoning.effort", effort,
          .role = ROLE_TUNING),
    FIELD("frequency_penalty", NUMBER, FATE_TRANSLATED, "frequency_penalty", penalty,
          .role = ROLE_HINT, .chat_default = "0"),
    FIELD("presence_penalty", NUMBER, FATE_TRANSLATED, "presence_penalty", penalty,
          .role = ROLE_HINT, .chat_default = "0"),
    FIELD("logprobs", BOOL, FATE_TRANSLATED, "include", logprobs),
    FIELD("top_logprobs", NUMBER, FATE_TRANSLATED, "top_logprobs", top_logprobs,
          .chat_default = "0"),
    FIELD("store", BOOL, FATE_TRANSLATED, "store", NULL),
    FIELD("metadata", OBJECT, FATE_TRANSLATED, "metadata", copy, .role = ROLE_HINT),
    FIELD("moderation", OBJECT, FATE_TRANSLATED, "moderation", copy),
    FIELD("service_tier", STRING, FATE_TRANSLATED, "service_tier", copy),
    FIELD("user", STRING, FATE_TRANSLATED, "user", short_id),
    FIELD("safety_identifier", STRING, FATE_TRANSLATED, "safety_identifier", copy),
    FIELD("prompt_cache_key", STRING, FATE_TRANSLATED, "prompt_cache_key", short_id,
          .role = ROLE_HINT),
    FIELD("prompt_cache_options", OBJECT, FATE_TRANSLATED, "prompt_cache_options", copy,
          .role = ROLE_HINT),
    FIELD("prompt_cache_retention", STRING, FATE_TRANSLATED, "prompt_cache_retention", copy,
          .role = ROLE_HINT),
    FIELD("web_search_options", OBJECT, FATE_TRANSLATED, "tools", NULL),
    FIELD("functions", ARRAY, FATE_EMULATED, "tools", NULL),
    FIELD("function_call", STRING | OBJECT, FATE_EMULATED, "tool_choice", NULL,
          .chat_default = "auto"),
    FIELD("n", NUMBER, FATE_EMULATED, NULL, choices),
    FIELD("stop", STRING | ARRAY, FATE_EMULATED, NULL, stop),
    FIELD("seed", NUMBER, FATE_DROPPED, NULL, drop, NO_EQUIVALENT, .role = ROLE_HINT),
    FIELD("prediction", OBJECT, FATE_DROPPED, NULL, drop, NO_EQUIVALENT, .role = ROLE_HINT),
    FIELD("audio", OBJECT, FATE_DROPPED, NULL, drop, NO_AUDIO, .role = ROLE_HINT),
    FIELD("modalities", ARRAY, FATE_REFUSED, NULL, modalities, NO_AUDIO),
    FIELD("logit_bias", OBJECT, FATE_REFUSED, NULL, refuse, NO_EQUIVALENT, .role = ROLE_TUNING),

    /* Sampling fields of other servers' Chat endpoints. */
    FIELD("top_k", ANY, FATE_TRANSLATED, "top_k", copy, .role = ROLE_TUNING),
    FIELD("min_p", ANY, FATE_TRANSLATED, "min_p", copy, .role = ROLE_TUNING),
    FIELD("repetition_penalty", ANY, FATE_TRANSLATED, "repetition_penalty", copy,
          .role = ROLE_TUNING),

    /* Responses fields that a client may send too, and that cannot simply be copied. */
    FIELD("instructions", STRING, FATE_TRANSLATED, "instructions", NULL,
          .role = ROLE_RESPONSES_ONLY),
    FIELD("reasoning", OBJECT, FATE_TRANSLATED, "reasoning", NULL),
    FIELD("text", OBJECT, FATE_TRANSLATED, "text", NULL, .role = ROLE_RESPONSES_ONLY),
    FIELD("include", ARRAY, FATE_TRANSLATED, "include", NULL, .role = ROLE_RESPONSES_ONLY),
    FIELD("previous_response_id", STRING, FATE_TRANSLATED, "previous_response_id", previous_id,
          .role = ROLE_RESPONSES_ONLY),
    FIELD("conversation", STRING | OBJECT, FATE_TRANSLATED, "conversation", copy,
          .role = ROLE_RESPONSES_ONLY),
    FIELD("truncation", ANY, FATE_TRANSLATED, "truncation", copy, .role = ROLE_RESPONSES_ONLY),
    FIELD("max_tool_calls", ANY, FATE_TRANSLATED, "max_tool_calls", copy,
          .role = ROLE_RESPONSES_ONLY),
    FIELD("context_management", ANY, FATE_TRANSLATED, "context_management", copy,
          .role = ROLE_RESPONSES_ONLY),
    FIELD("max_output_tokens", NUMBER, FATE_TRANSLATED, "max_output_tokens", output_limit,
          "a Chat token limit is given too", .role = ROLE_RESPONSES_ONLY),
    FIELD("background", BOOL, FATE_REFUSED, NULL, refuse,
          "a Chat client cannot poll for the answer", .role = ROLE_RESPONSES_ONLY),
    FIELD("input", ANY, FATE_REFUSED, NULL, second_input, "the conversation belongs in 'messages'"),
};

const size_t field_mapping_count = COUNT_OF(field_mappings);
_Static_assert(COUNT_OF(field_mappings) <= sizeof(field_set) * CHAR_BIT,
               "field_set needs a bit for each row: widen its typedef in capabilities.h");

const struct field_mapping *field_mapping_find(struct slice name) {
    for (size_t at = 0; at < field_mapping_count; at++)
        if (slice_equal(name, field_mappings[at].chat))
            return &field_mappings[at];
    return NULL;
}
