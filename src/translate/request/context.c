#include "translate/request/context.h"

#include "base/hash.h"
#include "base/utf8.h"

enum { MAX_ID_LEN = 64, MAX_QUOTE_LEN = 60 };

const json *get_field(const struct context *c, const char *name) {
    struct slice wanted = slice_of(name);
    VEC_EACH(field, &c->fields)
        if (slice_equal(json_key(*field), wanted))
            return *field;
    return NULL;
}

const json *get_format_type(const struct context *c) {
    const json *format = get_field(c, "response_format");
    return json_get(json_is_empty(format) ? json_get(get_field(c, "text"), "format") : format,
                    "type");
}

static void write_place(struct buf *out, const struct place *place, bool with_indexes) {
    if (!place)
        return;
    write_place(out, place->parent, with_indexes);
    if (place->key && place->parent)
        buf_add_char(out, '.');
    if (place->key)
        buf_add_text(out, place->key);
    else if (with_indexes)
        buf_printf(out, "[%zu]", place->index);
}

/* Sets a 400 whose message is `opening`, the place in quotes, and whatever is appended to it. */
static struct buf *start_error(struct context *c, const struct place *place, const char *code,
                               const char *opening) {
    api_error_set(c->error, 400, code, "%s", opening);
    c->out->untranslatable = false;
    write_place(&c->error->param, place, true);
    buf_printf(&c->error->message, "'%s'", buf_text(&c->error->param));
    return &c->error->message;
}

bool invalid(struct context *c, const struct place *place, const char *format, ...) {
    struct buf *message = start_error(c, place, "invalid_value", "Invalid ");
    buf_add_text(message, ": ");
    va_list args;
    va_start(args, format);
    buf_vprintf(message, format, args);
    va_end(args);
    buf_add_char(message, '.');
    return false;
}

bool invalid_name(struct context *c, const struct place *place, const json *value,
                  const char *expected) {
    if (!expect_kind(c, place, value, STRING | REQUIRED))
        return false;
    struct slice name = utf8_head(json_escaped(value), MAX_QUOTE_LEN);
    return invalid(c, place, "expected %s, but got '%.*s'", expected, SLICE_ARGS(name));
}

bool expect_kind(struct context *c, const struct place *place, const json *value, unsigned kinds) {
    enum json_kind kind = json_kind(value);
    if (kinds & 1U << kind || (kind <= JSON_NULL && !(kinds & REQUIRED)))
        return true;
    if (kind == JSON_MISSING) {
        buf_add_char(
            start_error(c, place, "missing_required_parameter", "Missing required parameter: "),
            '.');
        return false;
    }
    struct buf *message = start_error(c, place, "invalid_type", "Invalid type for ");
    const char *joint = ": expected ";
    for (enum json_kind each = JSON_BOOL; each <= JSON_OBJECT; each++) {
        if (kinds & 1U << each) {
            buf_printf(message, "%s%s", joint, json_kind_name(each));
            joint = " or ";
        }
    }
    buf_printf(message, ", but got %s.", json_kind_name(kind));
    return false;
}

static const struct wanted *find_wanted(struct slice key, const struct wanted *wanted,
                                        size_t count) {
    for (size_t at = 0; key.size && at < count; at++)
        if (wanted[at].key[0] == key.data[0] && slice_is(key, wanted[at].key))
            return &wanted[at];
    return NULL;
}

static void drop_unknown(struct context *c, const struct place *place, const json *member) {
    char *key = slice_dup(utf8_head(json_key(member), MAX_QUOTE_LEN));
    dropped(c, AT_MEMBER(place, key), "the Responses API has no such key");
    alloc_free(key);
}

bool read_object(struct context *c, const struct place *place, const json *object,
                 const struct wanted *wanted, size_t count) {
    for (size_t at = 0; at < count; at++)
        *wanted[at].value = NULL;
    if (!expect_kind(c, place, object, OBJECT | REQUIRED))
        return false;
    JSON_EACH(member, object) {
        const struct wanted *match = find_wanted(json_key(member), wanted, count);
        if (match && *match->value)
            return invalid(c, AT_MEMBER(place, match->key), "it is given twice");
        if (match)
            *match->value = member;
        else if (!json_is_empty(member))
            drop_unknown(c, place, member);
    }
    for (const struct wanted *each = wanted; each < wanted + count; each++) {
        if (!expect_kind(c, AT_MEMBER(place, each->key), *each->value, each->kinds))
            return false;
        if (!json_is_set(*each->value))
            *each->value = NULL;
    }
    return true;
}

static void note(struct context *c, const struct place *place, enum fate fate) {
    struct buf field = {0};
    write_place(&field, place, false);
    changes_note(&c->out->changes, buf_slice(&field), fate);
    buf_free(&field);
}

static void lose(struct context *c, const struct place *place, const char *why, bool allowed) {
    note(c, place, allowed ? FATE_DROPPED : FATE_REFUSED);
    if (allowed || c->error->status)
        return;
    buf_printf(start_error(c, place, "unsupported_parameter", "Unsupported parameter: "),
               " cannot be translated: %s.", why);
    c->out->untranslatable = true;
}

void emulated(struct context *c, const struct place *place) {
    note(c, place, FATE_EMULATED);
}

void dropped(struct context *c, const struct place *place, const char *why) {
    lose(c, place, why, c->options->loss == LOSS_DEFAULT || c->options->loss == LOSS_DROP);
}

void refused(struct context *c, const struct place *place, const char *why) {
    lose(c, place, why, c->options->loss == LOSS_DROP);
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

void put_short_id(struct context *c, const struct place *place, const char *key, const json *id) {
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
    emulated(c, place);
}
