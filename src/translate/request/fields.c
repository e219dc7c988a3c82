#include "translate/request/fields.h"

#include "translate/completion_id.h"

#define HERE AT_FIELD(mapping->chat.data)

enum { MAX_TOP_LOGPROBS = 20 };

/* Starts the member that a row becomes, in the body or in the object that it shares with others. */
static struct buf *open_target(struct context *c, const struct field_mapping *mapping) {
    struct slice name = slice_of(mapping->responses);
    struct buf *out = slice_take_prefix(&name, "text.")        ? &c->text
                      : slice_take_prefix(&name, "reasoning.") ? &c->reasoning
                                                               : c->json;
    json_put_key(out, name.data);
    return out;
}

static bool read_int(struct context *c, const struct field_mapping *mapping, const json *value,
                     int64_t least, int64_t most, int64_t *number) {
    if (!json_to_int(value, number))
        return invalid(c, HERE, "expected a whole number");
    if (*number < least)
        return invalid(c, HERE, "expected at least %lld", (long long)least);
    return *number <= most || invalid(c, HERE, "expected at most %lld", (long long)most);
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

/* Reasoning models reject even the default. */
static bool top_p(struct context *c, const struct field_mapping *mapping, const json *value) {
    return json_number(value, 0) == 1 || copy(c, mapping, value);
}

static bool penalty(struct context *c, const struct field_mapping *mapping, const json *value) {
    double amount = json_number(value, 0);
    if (amount == 0)
        return true;
    /* The upstream's own refusal would be taken to mean that the model has no penalties at all. */
    if (amount < -2 || amount > 2)
        return invalid(c, HERE, "expected a number from -2 to 2");
    if (c->options->without_penalties)
        return drop(c, mapping, value);
    c->out->has_penalties = true;
    return copy(c, mapping, value);
}

static bool short_id(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (!json_is_empty(value))
        put_short_id(c, HERE, mapping->responses, value);
    return true;
}

static bool token_limit(struct context *c, const struct field_mapping *mapping, const json *value) {
    struct reply_spec *spec = &c->out->spec;
    int64_t limit = 0;
    if (!read_int(c, mapping, value, 1, INT64_MAX, &limit))
        return false;
    const json *newer = get_field(c, "max_completion_tokens");
    if (newer && newer != value) {
        if (json_int(newer, 0) != limit)
            dropped(c, HERE, "max_completion_tokens is given too");
        return true;
    }
    if (limit < MIN_OUTPUT_TOKENS) {
        spec->cap = limit;
        emulated(c, HERE);
    }
    spec->limit_sent = MAX(limit, MIN_OUTPUT_TOKENS);
    buf_add_int(open_target(c, mapping), spec->limit_sent);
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

static bool add_stop(struct context *c, const struct place *place, const json *value) {
    struct reply_spec *spec = &c->out->spec;
    if (!expect_kind(c, place, value, STRING | REQUIRED))
        return false;
    if (json_escaped(value).size > MAX_STOP_LEN)
        return invalid(c, place, "it is longer than %d bytes", MAX_STOP_LEN);
    if (!json_is_empty(value)) {
        spec->stops[spec->stop_count++] = arena_copy(&spec->arena, json_text(&c->scratch, value));
        emulated(c, place);
    }
    return true;
}

static bool stop(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (json_kind(value) == JSON_STRING)
        return add_stop(c, HERE, value);
    if (json_count(value) > MAX_STOPS)
        return invalid(c, HERE, "expected at most %d sequences", MAX_STOPS);
    struct place place = {.parent = HERE};
    JSON_EACH(sequence, value) {
        if (!add_stop(c, &place, sequence))
            return false;
        place.index++;
    }
    return true;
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
    if (obfuscation && c->out->spec.stream && c->options->form != FORM_OBJECT) {
        json_open_object(c->json, mapping->responses);
        json_put_value(c->json, "include_obfuscation", obfuscation);
        json_close_object(c->json);
    }
    return true;
}

static bool put_json_schema(struct context *c, const struct place *place, const json *wrapper,
                            struct buf *out) {
    const json *name;
    const json *description;
    const json *schema;
    const json *strict;
    if (!READ_OBJECT(c, place, wrapper, {"name", STRING | REQUIRED, &name},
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
    json_put_value(out, "type", type);
    if (has_schema && !put_json_schema(c, AT_MEMBER(HERE, "json_schema"), wrapper, out))
        return false;
    if (!has_schema && !json_is_empty(wrapper))
        dropped(c, AT_MEMBER(HERE, "json_schema"), "the format's type is another");
    json_close_object(out);
    return true;
}

static bool previous_id(struct context *c, const struct field_mapping *mapping, const json *value) {
    struct slice id = json_text(&c->scratch, value);
    slice_take_prefix(&id, COMPLETION_ID_PREFIX);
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
static const char NO_PENALTIES[] = "this model rejects penalties on the Responses API";

const struct field_mapping field_mappings[] = {
    {SLICE_INIT("model"), STRING, TRANSLATED, "model", model, NULL},
    {SLICE_INIT("messages"), ARRAY, TRANSLATED, "input", NULL, NULL},
    {SLICE_INIT("stream"), BOOL, TRANSLATED, "stream", NULL, NULL},
    {SLICE_INIT("stream_options"), OBJECT, TRANSLATED, "stream_options", stream_options, NULL},
    {SLICE_INIT("tools"), ARRAY, TRANSLATED, "tools", NULL, NULL},
    {SLICE_INIT("tool_choice"), STRING | OBJECT, TRANSLATED, "tool_choice", NULL, NULL},
    {SLICE_INIT("parallel_tool_calls"), BOOL, TRANSLATED, "parallel_tool_calls", NULL, NULL},
    {SLICE_INIT("temperature"), NUMBER, TRANSLATED, "temperature", copy, NULL},
    {SLICE_INIT("top_p"), NUMBER, TRANSLATED, "top_p", top_p, NULL},
    {SLICE_INIT("max_completion_tokens"), NUMBER, TRANSLATED, "max_output_tokens", token_limit,
     NULL},
    {SLICE_INIT("max_tokens"), NUMBER, TRANSLATED, "max_output_tokens", token_limit, NULL},
    {SLICE_INIT("response_format"), OBJECT, TRANSLATED, "text.format", response_format, NULL},
    {SLICE_INIT("verbosity"), STRING, TRANSLATED, "text.verbosity", copy, NULL},
    {SLICE_INIT("reasoning_effort"), STRING, TRANSLATED, "reasoning.effort", copy, NULL},
    {SLICE_INIT("frequency_penalty"), NUMBER, TRANSLATED, "frequency_penalty", penalty,
     NO_PENALTIES},
    {SLICE_INIT("presence_penalty"), NUMBER, TRANSLATED, "presence_penalty", penalty, NO_PENALTIES},
    {SLICE_INIT("logprobs"), BOOL, TRANSLATED, "include", logprobs, NULL},
    {SLICE_INIT("top_logprobs"), NUMBER, TRANSLATED, "top_logprobs", top_logprobs, NULL},
    {SLICE_INIT("store"), BOOL, TRANSLATED, "store", NULL, NULL},
    {SLICE_INIT("metadata"), OBJECT, TRANSLATED, "metadata", copy, NULL},
    {SLICE_INIT("moderation"), OBJECT, TRANSLATED, "moderation", copy, NULL},
    {SLICE_INIT("service_tier"), STRING, TRANSLATED, "service_tier", copy, NULL},
    {SLICE_INIT("user"), STRING, TRANSLATED, "user", short_id, NULL},
    {SLICE_INIT("safety_identifier"), STRING, TRANSLATED, "safety_identifier", copy, NULL},
    {SLICE_INIT("prompt_cache_key"), STRING, TRANSLATED, "prompt_cache_key", short_id, NULL},
    {SLICE_INIT("prompt_cache_options"), OBJECT, TRANSLATED, "prompt_cache_options", copy, NULL},
    {SLICE_INIT("prompt_cache_retention"), STRING, TRANSLATED, "prompt_cache_retention", copy,
     NULL},
    {SLICE_INIT("web_search_options"), OBJECT, TRANSLATED, "tools", NULL, NULL},
    {SLICE_INIT("functions"), ARRAY, EMULATED, "tools", NULL, NULL},
    {SLICE_INIT("function_call"), STRING | OBJECT, EMULATED, "tool_choice", NULL, NULL},
    {SLICE_INIT("n"), NUMBER, EMULATED, NULL, choices, NULL},
    {SLICE_INIT("stop"), STRING | ARRAY, EMULATED, NULL, stop, NULL},
    {SLICE_INIT("seed"), NUMBER, DROPPED, NULL, drop, NO_EQUIVALENT},
    {SLICE_INIT("prediction"), OBJECT, DROPPED, NULL, drop, NO_EQUIVALENT},
    {SLICE_INIT("audio"), OBJECT, DROPPED, NULL, drop, NO_AUDIO},
    {SLICE_INIT("modalities"), ARRAY, REFUSED, NULL, modalities, NO_AUDIO},
    {SLICE_INIT("logit_bias"), OBJECT, REFUSED, NULL, refuse, NO_EQUIVALENT},

    /* The Responses API's own fields, where they cannot simply be passed on. */
    {SLICE_INIT("instructions"), STRING, TRANSLATED, "instructions", NULL, NULL},
    {SLICE_INIT("reasoning"), OBJECT, TRANSLATED, "reasoning", NULL, NULL},
    {SLICE_INIT("text"), OBJECT, TRANSLATED, "text", NULL, NULL},
    {SLICE_INIT("include"), ARRAY, TRANSLATED, "include", NULL, NULL},
    {SLICE_INIT("previous_response_id"), STRING, TRANSLATED, "previous_response_id", previous_id,
     NULL},
    {SLICE_INIT("max_output_tokens"), NUMBER, TRANSLATED, "max_output_tokens", output_limit,
     "a Chat token limit is given too"},
    {SLICE_INIT("background"), BOOL, REFUSED, NULL, refuse,
     "a Chat client cannot poll for the answer"},
    {SLICE_INIT("input"), ANY, REFUSED, NULL, second_input,
     "the conversation belongs in 'messages'"},
};

const size_t field_mapping_count = COUNT_OF(field_mappings);
_Static_assert(COUNT_OF(field_mappings) <= 64, "translation.fields_given has a bit for each row");

const struct field_mapping *field_mapping_find(struct slice name) {
    for (size_t at = 0; at < field_mapping_count; at++)
        if (slice_equal(name, field_mappings[at].chat))
            return &field_mappings[at];
    return NULL;
}
