#include "schema/lookup.h"

#include "base/buf.h"

const void *lookup_get(const struct lookup *lookup, const void *owner, struct slice name) {
    const void **value = map_find(lookup->map, (uintptr_t)owner, name);
    return value ? *value : NULL;
}

bool lookup_add(struct lookup *lookup, const void *owner, struct slice name, const void *value) {
    if (lookup_get(lookup, owner, name))
        return false;
    name = arena_copy(&lookup->arena, name);
    *(const void **)map_insert(&lookup->map, &lookup->arena, (uintptr_t)owner, name, sizeof value) =
        value;
    return true;
}

const json *lookup_name(struct lookup *lookup, const json *container, struct slice name) {
    if (!json_first(container))
        return NULL;
    /* A container is indexed on first use. Its entries are stored under the address of its source
     * text, so they cannot clash with a caller's entries. An entry named "\xff" marks the container
     * as indexed; no real name matches, since that byte is not valid UTF-8. */
    const char *owner = json_raw(container).data;
    if (lookup_add(lookup, owner, S("\xff"), container))
        JSON_EACH(item, container) {
            if (json_kind(container) == JSON_OBJECT)
                lookup_add(lookup, owner, json_key(item), item);
            else if (json_kind(item) == JSON_STRING)
                lookup_add(lookup, owner, json_text(&lookup->arena, item), item);
        }
    return lookup_get(lookup, owner, name);
}

/* Undoes the escapes of a URI fragment (%20) and of a JSON pointer (~0, ~1). */
static void decode_step(struct buf *out, struct slice step) {
    buf_clear(out);
    buf_add_percent_decoded(out, step);
    size_t kept = 0;
    for (struct slice rest = buf_slice(out); rest.size;) {
        if (slice_take_prefix(&rest, "~1")) {
            out->data[kept++] = '/';
        } else {
            out->data[kept++] = rest.data[0];
            rest = slice_skip(rest, slice_starts_with(rest, "~0") ? 2 : 1);
        }
    }
    out->size = kept;
}

/* Indexes the array's elements by position on first use, so that later calls need no search. */
static const json *element_at(struct lookup *lookup, const json *array, uint64_t place) {
    static const char PLACES = 0;
    uint64_t key[2] = {(uintptr_t)array, 0};
    struct slice name = {(const char *)key, sizeof key};
    if (!lookup_get(lookup, &PLACES, name))
        JSON_EACH(element, array) {
            lookup_add(lookup, &PLACES, name, element);
            key[1]++;
        }
    key[1] = place;
    return lookup_get(lookup, &PLACES, name);
}

static const json *child_of(struct lookup *lookup, const json *parent, struct slice step) {
    if (json_kind(parent) != JSON_ARRAY)
        return lookup_name(lookup, parent, step);
    uint64_t place = 0;
    return slice_to_uint(step, &place) ? element_at(lookup, parent, place) : NULL;
}

const json *lookup_ref(struct lookup *lookup, const json *root, const json *ref) {
    struct arena arena = {0};
    struct slice pointer = json_text(&arena, ref);
    bool is_root = slice_is(pointer, "#");
    const json *target = slice_take_prefix(&pointer, is_root ? "#" : "#/") ? root : NULL;
    struct buf step = {0};
    while (target && pointer.size) {
        decode_step(&step, slice_take_until(&pointer, '/'));
        target = child_of(lookup, target, buf_slice(&step));
    }
    buf_free(&step);
    arena_free(&arena);
    return target;
}

void lookup_free(struct lookup *lookup) {
    arena_free(&lookup->arena);
    lookup->map = NULL;
}
