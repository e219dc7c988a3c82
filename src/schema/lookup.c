#include "schema/lookup.h"

#include "base/buf.h"

/* Adds an item to an index, unless an earlier item has the same key. */
static void add_item(struct lookup *lookup, struct map **index, uint64_t position,
                     struct slice name, const json *item) {
    const json **slot = map_insert(index, &lookup->arena, position, name, sizeof(const json *));
    if (!*slot)
        *slot = item;
}

/* To find an item by name, pass 0 as `position`. To find an array's element by position, counted
 * from 1, pass an empty `name`. */
static const json *find_item(struct lookup *lookup, const json *container, uint64_t position,
                             struct slice name) {
    if (!json_first(container))
        return NULL;
    struct map **index = node_slot(lookup, &lookup->indexes, container, sizeof(struct map *));
    uint64_t count = 0;
    JSON_EACH(item, *index ? NULL : container) {
        if (json_kind(container) == JSON_OBJECT) {
            add_item(lookup, index, 0, json_key(item), item);
            continue;
        }
        add_item(lookup, index, ++count, S(""), item);
        if (json_kind(item) == JSON_STRING)
            add_item(lookup, index, 0, json_text(&lookup->arena, item), item);
    }
    const json **slot = map_find(*index, position, name);
    return slot ? *slot : NULL;
}

const json *lookup_name(struct lookup *lookup, const json *container, struct slice name) {
    return find_item(lookup, container, 0, name);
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

static const json *child_of(struct lookup *lookup, const json *parent, struct slice step) {
    if (json_kind(parent) != JSON_ARRAY)
        return lookup_name(lookup, parent, step);
    uint64_t place = 0;
    return slice_to_uint(step, &place) && place < UINT64_MAX
               ? find_item(lookup, parent, place + 1, S(""))
               : NULL;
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
    lookup->indexes = NULL;
}
