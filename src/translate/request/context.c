#include "translate/request/context.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "translate/request/fields.h"

enum { MAX_ID_LEN = 64, MAX_NAME_LEN = 64, MAX_QUOTE_LEN = 60 };

/* Whether the client has set the Responses field `target` under any of its names. Always false for
 * `tools` and `include`, since these are lists that several fields can contribute to. */
static bool is_set_by_client(const struct chat_request *request, struct slice target) {
    if (target.size == 0 || slice_is(target, "tools") || slice_is(target, "include"))
        return false;
    VEC_EACH(field, &request->fields) {
        const struct field_mapping *mapping = field_mapping_find(json_key(*field));
        if (mapping && slice_equal(target, slice_of(mapping->responses)) && json_is_set(*field))
            return true;
    }
    const json *group = chat_request_member(request, slice_take_until(&target, '.'));
    return target.size && json_is_set(json_member(group, target));
}

bool addition_applies(const struct chat_request *request, const json *addition) {
    struct slice name = json_key(addition);
    const struct field_mapping *mapping = field_mapping_find(name);
    return slice_is(name, "tools") ||
           (json_is_set(addition) && !json_is_set(chat_request_member(request, name)) &&
            !(mapping && is_set_by_client(request, slice_of(mapping->responses))));
}

static void collect_fields(struct context *c, const struct chat_request *request) {
    VEC_EACH(field, &request->fields)
        if (json_is_set(*field))
            VEC_PUSH(&c->fields, *field);
    JSON_EACH(addition, request->additions) {
        if (!addition_applies(request, addition))
            continue;
        if (slice_is(json_key(addition), "tools"))
            c->added_tools = addition;
        else
            VEC_PUSH(&c->fields, addition);
        changes_note(&c->out->changes, json_key(addition), FATE_ADDED);
    }
}

void context_init(struct context *c, const struct chat_request *request,
                  const struct request_options *options, struct translation *out,
                  struct api_error *error) {
    *out = (struct translation){0};
    api_error_free(error);
    *c = (struct context){
        .request = request, .options = options, .out = out, .error = error, .json = &out->body.own};
    buf_reserve(c->json, 1000);
    changes_merge(&out->changes, &request->changes);
    collect_fields(c, request);
}

void context_free(struct context *c) {
    arena_free(&c->scratch);
    alloc_free(c->fields.items);
    buf_free(&c->reasoning);
    buf_free(&c->text);
}

bool is_added(const struct context *c, const json *field) {
    return json_member(c->request->additions, json_key(field)) == field;
}

const json *get_format(const struct context *c) {
    const json *format = get_field(c, "response_format");
    return json_is_empty(format) ? json_get(get_field(c, "text"), "format") : format;
}

const json *get_format_type(const struct context *c) {
    return json_get(get_format(c), "type");
}

static void write_path(struct buf *out, const struct path *path, bool with_indexes) {
    if (!path)
        return;
    write_path(out, path->parent, with_indexes);
    if (path->key && path->parent)
        buf_add_char(out, '.');
    if (path->key)
        buf_add_text(out, path->key);
    else if (with_indexes)
        buf_printf(out, "[%zu]", path->index);
}

/* Sets a 400 whose message begins with `opening` and the quoted path. Returns the message, for the
 * caller to finish. */
static struct buf *start_error(struct context *c, const struct path *path, const char *code,
                               const char *opening) {
    api_error_set(c->error, 400, code, "%s", opening);
    c->out->untranslatable = false;
    write_path(&c->error->param, path, true);
    buf_printf(&c->error->message, "'%s'", buf_text(&c->error->param));
    return &c->error->message;
}

bool invalid(struct context *c, const struct path *path, const char *format, ...) {
    struct buf *message = start_error(c, path, "invalid_value", "Invalid ");
    buf_add_text(message, ": ");
    va_list args;
    va_start(args, format);
    buf_vprintf(message, format, args);
    va_end(args);
    buf_add_char(message, '.');
    return false;
}

bool invalid_name(struct context *c, const struct path *path, const json *value,
                  const char *expected) {
    if (!expect_kind(c, path, value, STRING | REQUIRED))
        return false;
    struct slice name = utf8_head(json_escaped(value), MAX_QUOTE_LEN);
    return invalid(c, path, "expected %s, but got '%.*s'", expected, SLICE_ARGS(name));
}

__attribute__((cold)) static bool fail_as_wrong_kind(struct context *c, const struct path *path,
                                                     enum json_kind kind, unsigned kinds) {
    if (kind == JSON_MISSING) {
        buf_add_char(
            start_error(c, path, "missing_required_parameter", "Missing required parameter: "),
            '.');
        return false;
    }
    struct buf *message = start_error(c, path, "invalid_type", "Invalid type for ");
    const char *separator = ": expected ";
    for (enum json_kind each = JSON_BOOL; each <= JSON_OBJECT; each++) {
        if (kinds & 1U << each) {
            buf_printf(message, "%s%s", separator, json_kind_name(each));
            separator = " or ";
        }
    }
    buf_printf(message, ", but got %s.", json_kind_name(kind));
    return false;
}

bool expect_kind(struct context *c, const struct path *path, const json *value, unsigned kinds) {
    enum json_kind kind = json_kind(value);
    return kinds & 1U << kind || (kind <= JSON_NULL && !(kinds & REQUIRED)) ||
           fail_as_wrong_kind(c, path, kind, kinds);
}

static const struct wanted *find_wanted(struct slice key, const struct wanted *wanted,
                                        size_t count) {
    for (size_t at = 0; key.size && at < count; at++)
        if (wanted[at].key[0] == key.data[0] && slice_is(key, wanted[at].key))
            return &wanted[at];
    return NULL;
}

static void drop_unknown(struct context *c, const struct path *path, const json *member) {
    char *key = slice_dup(utf8_head(json_key(member), MAX_QUOTE_LEN));
    if (has_quirk(c, QUIRK_CACHE_CONTROL) && strcmp(key, "cache_control") == 0) {
        c->cache_control = member;
        emulated(c, AT_MEMBER(path, key));
    } else {
        dropped(c, AT_MEMBER(path, key), "the Responses API has no such key");
    }
    alloc_free(key);
}

bool read_object(struct context *c, const struct path *path, const json *object,
                 const struct wanted *wanted, size_t count) {
    for (size_t at = 0; at < count; at++)
        *wanted[at].value = NULL;
    if (!expect_kind(c, path, object, OBJECT | REQUIRED))
        return false;
    JSON_EACH(member, object) {
        const struct wanted *match = find_wanted(json_key(member), wanted, count);
        if (match && *match->value)
            return invalid(c, AT_MEMBER(path, match->key), "it is given twice");
        if (match)
            *match->value = member;
        else if (!json_is_empty(member))
            drop_unknown(c, path, member);
    }
    for (const struct wanted *each = wanted; each < wanted + count; each++) {
        if (!expect_kind(c, AT_MEMBER(path, each->key), *each->value, each->kinds))
            return false;
        if (!json_is_set(*each->value))
            *each->value = NULL;
    }
    return true;
}

bool translate_each(struct context *c, const struct path *path, const json *array,
                    element_translator *translate) {
    struct path element_path = {.parent = path};
    JSON_EACH(element, array) {
        if (!translate(c, &element_path, element))
            return false;
        element_path.index++;
    }
    return true;
}

static void report(struct context *c, const struct path *path, enum fate fate) {
    struct buf field = {0};
    write_path(&field, path, false);
    changes_note(&c->out->changes, buf_slice(&field), fate);
    buf_free(&field);
}

static void report_loss(struct context *c, const struct path *path, const char *why, bool allowed) {
    report(c, path, allowed ? FATE_DROPPED : FATE_REFUSED);
    c->out->needs_chat |= !allowed;
    if (allowed || c->error->status)
        return;
    buf_printf(start_error(c, path, "unsupported_parameter", "Unsupported parameter: "),
               " cannot be translated: %s.", why);
    c->out->untranslatable = true;
}

void emulated(struct context *c, const struct path *path) {
    report(c, path, FATE_EMULATED);
}

void dropped(struct context *c, const struct path *path, const char *why) {
    report_loss(c, path, why, c->options->loss == LOSS_DEFAULT || c->options->loss == LOSS_DROP);
}

void refused(struct context *c, const struct path *path, const char *why) {
    report_loss(c, path, why, c->options->loss == LOSS_DROP);
}

bool prefer_chat(struct context *c, const struct path *path) {
    /* A renamed model that reasons stays on Responses, since only there does the proxy raise the
     * token limit to leave room for reasoning. */
    bool needs_allowance = c->options->reasoning_allowance && has_quirk(c, QUIRK_REASONS);
    if (c->chat == CHAT_NOT_ASKED)
        c->chat = !needs_allowance && has_last_resort(c->request, c->options) ? CHAT_POSSIBLE
                                                                              : CHAT_IMPOSSIBLE;
    bool needs_chat = c->out->needs_chat;
    if (c->chat == CHAT_POSSIBLE)
        refused(c, path, "this server's Chat endpoint does it exactly");
    c->out->needs_chat = needs_chat;
    return c->chat == CHAT_POSSIBLE;
}

bool refuse_part(struct context *c, const struct path *path, const json *part,
                 const char *expected) {
    const json *type = json_get(part, "type");
    if (!expect_kind(c, path, part, OBJECT | REQUIRED) ||
        !expect_kind(c, AT_MEMBER(path, "type"), type, STRING | REQUIRED))
        return false;
    struct buf why = {0};
    buf_printf(&why, "expected %s, but got '%.*s'", expected,
               SLICE_ARGS(utf8_head(json_escaped(type), MAX_QUOTE_LEN)));
    report_loss(c, AT_MEMBER(path, "type"), buf_text(&why), false);
    buf_free(&why);
    return true;
}

void put_borrowed(struct context *c, const char *key, const json *value) {
    if (value) {
        json_put_key(c->json, key);
        rope_borrow(&c->out->body, json_raw(value));
    }
}

void add_borrowed_text(struct context *c, const json *string) {
    rope_borrow(&c->out->body, json_escaped(string));
}

void put_function_name(struct context *c, const json *name) {
    struct reply_spec *spec = &c->out->spec;
    name_filter reserved = c->options->capabilities.reserved_names;
    struct slice text = json_escaped(name);
    if (!reserved || !(reserved & name_filter_of(text)) ||
        text.size + strlen(RESERVED_NAME_SUFFIX) > MAX_NAME_LEN) {
        json_put_value(c->json, "name", name);
        return;
    }
    json_put_raw(c->json, "name", S("\""));
    buf_printf(c->json, "%.*s" RESERVED_NAME_SUFFIX "\"", SLICE_ARGS(text));
    map_insert(&spec->renamed_functions, &spec->arena, 0, arena_copy(&spec->arena, text), 0);
    changes_note(&c->out->changes, S("tools.function.name"), FATE_EMULATED);
}

void put_short_id(struct context *c, const struct path *path, const char *key, const json *id) {
    bool fits =
        json_escaped(id).size <= MAX_ID_LEN || utf8_count(json_text(&c->scratch, id)) <= MAX_ID_LEN;
    if (fits && !json_is_empty(id)) {
        json_put_value(c->json, key, id);
        return;
    }
    unsigned char digest[SHA256_SIZE];
    hash_sha256(json_text(&c->scratch, id), digest);
    json_put_raw(c->json, key, S("\""));
    buf_add_hex(c->json, (struct slice){(const char *)digest, sizeof digest});
    buf_add_char(c->json, '"');
    emulated(c, path);
}
