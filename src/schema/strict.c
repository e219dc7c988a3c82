#include "schema/strict.h"

#include "base/vec.h"
#include "schema/dialect.h"
#include "schema/equal.h"
#include "schema/lookup.h"
#include "schema/path.h"
#include "schema/pattern.h"
#include "json/write.h"

enum { MAX_DEPTH = JSON_MAX_DEPTH, MAX_EXTRA_BYTES = 16 * 1024 * 1024 };

/* Members of several objects. If a name occurs more than once, only the first member is kept. */
struct members {
    VEC(const json *) list;
    struct map *by_name; /* maps each name to a struct kept */
};

struct kept {
    const json *member;
    struct slice canonical; /* `member` in canonical form; cached for repeated comparisons */
};

struct rewrite {
    const json *root;
    struct buf *out;
    struct problem_listener listener;
    struct lookup lookup;
    struct buf path;
    size_t depth;
    int64_t bytes_left; /* how much more merging may copy; negative once the rewrite has failed */
};

/* A schema combined with the parts of its allOf. */
struct merged {
    struct arena arena;
    struct members keywords;
    struct members properties;
    struct map *required; /* a set of names */
    bool nullable;        /* the rewritten schema must also allow null */
    /* An enum or const that strict mode rejects; it moves to the description. */
    const json *described;
};

static void put_schema(struct rewrite *r, const json *schema, bool nullable);

static void note_loss(struct rewrite *r, const json *member, const char *message) {
    size_t outside = path_enter_member(&r->path, json_key(member));
    struct schema_problem problem = {false, "lost", buf_text(&r->path), message,
                                     "Check this constraint in your application"};
    r->listener.on_problem(r->listener.context, &problem);
    r->path.size = outside;
}

static const json *keyword_of(const struct merged *m, const char *name) {
    const struct kept *kept = map_find(m->keywords.by_name, 0, slice_of(name));
    return kept ? kept->member : NULL;
}

static bool equals_kept(struct merged *m, struct kept *kept, const json *member) {
    struct buf text = {0};
    if (kept->canonical.size == 0) {
        json_add_canonical(&text, kept->member);
        kept->canonical = arena_take(&m->arena, &text);
    }
    json_add_canonical(&text, member);
    bool equal = slice_equal(kept->canonical, buf_slice(&text));
    buf_free(&text);
    return equal;
}

static void keep_first(struct rewrite *r, struct merged *m, struct members *members,
                       const json *member) {
    static const char *const combined[] = {
        "properties", "required", "title", "description", "additionalProperties", NULL};
    struct slice name = json_key(member);
    struct kept *kept = map_insert(&members->by_name, &m->arena, 0, name, sizeof *kept);
    if (!kept->member) {
        kept->member = member;
        VEC_PUSH(&members->list, member);
    } else if ((members == &m->properties || !slice_is_among(name, combined)) &&
               !equals_kept(m, kept, member)) {
        note_loss(r, member, "allOf gives this twice; only the first is kept");
    }
}

/* A "$ref" is replaced by its target only at the root, or if it must be merged with other parts. */
static bool needs_inlining(const struct rewrite *r, const json *schema) {
    return schema == r->root || json_get(schema, "properties") || json_get(schema, "anyOf") ||
           json_get(schema, "oneOf") || json_count(json_get(schema, "allOf")) > 1;
}

static void merge(struct rewrite *r, struct merged *m, const json *part, bool inlining) {
    if (++r->depth > MAX_DEPTH || r->bytes_left-- < 0)
        r->bytes_left = -1;
    inlining = inlining || needs_inlining(r, part);
    for (const json *key = json_first(part); key && r->bytes_left >= 0; key = json_next(key)) {
        struct slice name = json_key(key);
        const json *target =
            inlining && slice_is(name, "$ref") ? lookup_ref(&r->lookup, r->root, key) : NULL;
        if (target) {
            r->bytes_left -= (int64_t)json_raw(target).size;
            merge(r, m, target, true);
        } else if (slice_is(name, "allOf")) {
            JSON_EACH(inner, key)
                merge(r, m, inner, inlining);
        } else if (slice_is(name, "nullable")) {
            m->nullable |= json_is_true(key);
        } else {
            keep_first(r, m, &m->keywords, key);
        }
    }
    JSON_EACH(property, json_get(part, "properties"))
        keep_first(r, m, &m->properties, property);
    JSON_EACH(name, json_get(part, "required"))
        map_insert(&m->required, &m->arena, 0, json_text(&m->arena, name), 0);
    r->depth--;
}

static void put_named(struct rewrite *r, const json *member, bool nullable) {
    size_t outside = path_enter_member(&r->path, json_key(member));
    json_put_name(r->out, json_key(member));
    put_schema(r, member, nullable);
    r->path.size = outside;
}

static void put_properties(struct rewrite *r, struct merged *m) {
    json_open_object(r->out, "properties");
    VEC_EACH(property, &m->properties.list)
        put_named(r, *property, !map_find(m->required, 0, json_key(*property)));
    json_close_object(r->out);
}

static void put_required(struct rewrite *r, const struct merged *m) {
    json_open_array(r->out, "required");
    VEC_EACH(property, &m->properties.list)
        json_put_string(r->out, NULL, json_key(*property));
    json_close_array(r->out);
}

/* Writes the value of "type", "enum" or "const" as a list that includes the JSON text `null`. */
static void put_with_null(struct buf *out, const char *key, const json *value, const char *null) {
    bool found = slice_is(json_raw(value), null);
    json_open_array(out, key);
    bool is_list = json_kind(value) == JSON_ARRAY && !slice_is(json_key(value), "const");
    if (!is_list)
        json_put_compact(out, NULL, value);
    JSON_EACH(element, is_list ? value : NULL) {
        json_put_compact(out, NULL, element);
        found |= slice_is(json_raw(element), null);
    }
    if (!found)
        json_put_raw(out, NULL, slice_of(null));
    json_close_array(out);
}

static void put_alternatives(struct rewrite *r, const json *keyword, bool nullable) {
    json_open_array(r->out, "anyOf");
    if (slice_is(json_key(keyword), "$ref")) {
        json_open_object(r->out, NULL);
        json_put_compact(r->out, "$ref", keyword);
        json_close_object(r->out);
    }
    size_t index = 0;
    JSON_EACH(option, keyword) {
        size_t outside = path_enter_element(&r->path, index++);
        put_schema(r, option, false);
        nullable &= !schema_has_type(option, "null");
        r->path.size = outside;
    }
    if (nullable)
        json_put_raw(r->out, NULL, S("{\"type\":\"null\"}"));
    json_close_array(r->out);
}

/* The schemas of a tuple's positions: "prefixItems", or in older drafts an "items" array. */
static const json *places_of(const struct merged *m) {
    const json *list = keyword_of(m, keyword_of(m, "prefixItems") ? "prefixItems" : "items");
    return json_kind(list) == JSON_ARRAY && json_first(list) ? list : NULL;
}

/* Strict mode accepts "prefixItems" only together with "items". If the tuple has no schema for
 * further elements, "items" becomes the union of the positions' schemas, and "maxItems" forbids
 * further elements. */
static void put_tuple(struct rewrite *r, const struct merged *m, const json *places) {
    json_open_array(r->out, "prefixItems");
    size_t start = r->out->size;
    size_t count = 0;
    JSON_EACH(place, places) {
        size_t outside = path_enter_element(&r->path, count++);
        put_schema(r, place, false);
        r->path.size = outside;
    }
    struct slice written = slice_skip(buf_slice(r->out), start);
    bool is_closed = json_kind(keyword_of(m, "items")) != JSON_OBJECT;
    r->bytes_left -= is_closed ? (int64_t)written.size : 0;
    struct buf items = {0};
    if (is_closed && r->bytes_left >= 0)
        buf_printf(&items, ",\"items\":{\"anyOf\":[%.*s]}", SLICE_ARGS(written));
    json_close_array(r->out);
    buf_add(r->out, buf_slice(&items));
    buf_free(&items);
    if (is_closed && !keyword_of(m, "maxItems"))
        json_put_int(r->out, "maxItems", (int64_t)count);
}

/* Writes the description, followed by the enum or const values that strict mode cannot enforce. */
static void put_description(struct rewrite *r, const struct merged *m) {
    struct buf text = {0};
    buf_add(&text, json_text(&r->lookup.arena, keyword_of(m, "description")));
    buf_printf(&text, "%s%s: ", text.size ? " " : "",
               slice_is(json_key(m->described), "enum") ? "One of" : "Exactly");
    json_put_compact(&text, NULL, m->described);
    json_put_string(r->out, "description", buf_slice(&text));
    buf_free(&text);
}

/* Whether the object names no properties and is meant to take arbitrary keys. With
 * "additionalProperties": false, such an object could only ever be empty. */
static bool is_free_form(const struct merged *m) {
    const json *others = keyword_of(m, "additionalProperties");
    if (!others)
        return !keyword_of(m, "properties");
    return !m->properties.list.count && !slice_is(json_raw(others), "false");
}

/* The keyword to write as anyOf, or NULL. Strict mode allows nothing beside a "$ref", so a "$ref"
 * that has siblings or must allow null is wrapped in anyOf. */
static const json *alternatives_of(const struct merged *m) {
    const json *list = keyword_of(m, keyword_of(m, "anyOf") ? "anyOf" : "oneOf");
    if (list)
        return json_kind(list) == JSON_ARRAY ? list : NULL;
    return m->nullable || m->keywords.list.count > 1 ? keyword_of(m, "$ref") : NULL;
}

/* Writes the keyword if its value contains schemas, and returns whether it did. */
static bool put_structure(struct rewrite *r, struct merged *m, const json *keyword) {
    struct slice name = json_key(keyword);
    size_t outside = path_enter_member(&r->path, name);
    size_t before = r->out->size;
    if (slice_is(name, "properties") && json_kind(keyword) == JSON_OBJECT) {
        put_properties(r, m);
    } else if (is_definitions(keyword) && json_kind(keyword) == JSON_OBJECT) {
        json_put_name(r->out, name);
        json_open_object(r->out, NULL);
        JSON_EACH(definition, keyword)
            put_named(r, definition, false);
        json_close_object(r->out);
    } else if (keyword == alternatives_of(m)) {
        put_alternatives(r, keyword, m->nullable);
    } else if (keyword == places_of(m)) {
        put_tuple(r, m, keyword);
    } else if (slice_is(name, "items")) {
        json_put_key(r->out, "items");
        put_schema(r, keyword, false);
    }
    r->path.size = outside;
    return r->out->size > before;
}

/* Whether the keyword is left out because another keyword in the output replaces it. */
static bool is_superseded(const struct merged *m, const json *keyword) {
    struct slice name = json_key(keyword);
    if (slice_is(name, "items"))
        return places_of(m) && keyword != places_of(m) && json_kind(keyword) != JSON_OBJECT;
    if (slice_is(name, "type"))
        return keyword_of(m, "$ref") && alternatives_of(m) == keyword_of(m, "$ref");
    return slice_is(name, "description") && m->described;
}

/* Why strict mode cannot have the keyword, or NULL. */
static const char *reason_to_remove(struct rewrite *r, const json *keyword) {
    struct slice name = json_key(keyword);
    enum keyword_class class = keyword_class(name);
    if (class == KEYWORD_UNKNOWN || class == KEYWORD_UNSUPPORTED ||
        (slice_is(name, "format") && !format_is_supported(keyword)))
        return "removed, as strict mode does not support it";
    if (slice_is(name, "pattern") && pattern_has_lookaround(json_text(&r->lookup.arena, keyword)))
        return "removed, as strict mode has no lookahead or lookbehind";
    if (rejected_literal(&r->lookup.arena, keyword))
        return "moved to the description, as strict mode allows no double quote or newline in it";
    return NULL;
}

static void put_keyword(struct rewrite *r, struct merged *m, const json *keyword) {
    struct slice name = json_key(keyword);
    if (is_superseded(m, keyword) || put_structure(r, m, keyword))
        return;
    const char *removal = reason_to_remove(r, keyword);
    if (removal) {
        note_loss(r, keyword, removal);
    } else if (slice_is(name, "required") && keyword_of(m, "properties")) {
        put_required(r, m);
    } else if (slice_is(name, "additionalProperties") && !is_free_form(m)) {
        json_put_bool(r->out, "additionalProperties", false);
        if (!slice_is(json_raw(keyword), "false"))
            note_loss(r, keyword, "now false: other properties are no longer allowed");
    } else if (m->nullable && slice_is(name, "type")) {
        put_with_null(r->out, "type", keyword, "\"null\"");
    } else if (m->nullable && (slice_is(name, "enum") || slice_is(name, "const"))) {
        if (slice_is(name, "const") || !keyword_of(m, "const")) /* const wins over enum */
            put_with_null(r->out, "enum", keyword, "null");
    } else {
        json_put_name(r->out, name);
        json_put_compact(r->out, NULL, keyword);
    }
}

/* For a schema with no "type": the JSON kinds that its other keywords imply, a bit each, or 0. */
static unsigned implied_kinds(const struct merged *m) {
    if (keyword_of(m, "properties"))
        return 1U << JSON_OBJECT;
    if (keyword_of(m, "items") || places_of(m))
        return 1U << JSON_ARRAY;
    const json *options = keyword_of(m, "enum");
    unsigned kinds = options ? 0 : 1U << json_kind(keyword_of(m, "const"));
    JSON_EACH(option, options)
        kinds |= 1U << json_kind(option);
    return kinds & (1U << JSON_MISSING | 1U << JSON_ARRAY | 1U << JSON_OBJECT) ? 0 : kinds;
}

static void put_types(struct buf *out, unsigned kinds) {
    bool several = kinds & (kinds - 1);
    if (several)
        json_open_array(out, "type");
    for (enum json_kind kind = JSON_OBJECT; kind >= JSON_NULL; kind--)
        if (kinds & 1U << kind)
            json_put_text(out, several ? NULL : "type", type_name(kind));
    if (several)
        json_close_array(out);
}

static void put_merged(struct rewrite *r, struct merged *m) {
    json_open_object(r->out, NULL);
    if (!keyword_of(m, "type") && implied_kinds(m))
        put_types(r->out, implied_kinds(m) | (m->nullable ? 1U << JSON_NULL : 0));
    VEC_EACH(keyword, &m->keywords.list)
        if (rejected_literal(&r->lookup.arena, *keyword))
            m->described = *keyword;
    VEC_EACH(keyword, &m->keywords.list)
        put_keyword(r, m, *keyword);
    if (m->described)
        put_description(r, m);
    if (keyword_of(m, "properties") && !keyword_of(m, "required"))
        put_required(r, m);
    if (keyword_of(m, "properties") && !keyword_of(m, "additionalProperties"))
        json_put_bool(r->out, "additionalProperties", false);
    json_close_object(r->out);
}

static void put_schema(struct rewrite *r, const json *schema, bool nullable) {
    if (json_kind(schema) != JSON_OBJECT) {
        json_put_compact(r->out, NULL, schema);
        return;
    }
    struct merged m = {.nullable = nullable};
    merge(r, &m, schema, false);
    r->depth++;
    put_merged(r, &m);
    r->depth--;
    arena_free(&m.arena);
    alloc_free(m.keywords.list.items);
    alloc_free(m.properties.list.items);
}

bool schema_make_strict(const json *schema, struct buf *out, struct problem_listener listener) {
    struct rewrite r = {.root = schema, .out = out, .listener = listener};
    r.bytes_left = MAX_EXTRA_BYTES + (int64_t)json_raw(schema).size;
    buf_add_char(&r.path, '$');
    put_schema(&r, schema, false);
    lookup_free(&r.lookup);
    buf_free(&r.path);
    return r.bytes_left >= 0;
}
