#include "schema/depth.h"

#include "schema/dialect.h"
#include "schema/path.h"

enum { MAX_REF_CHAIN = 32 };

struct descent {
    const json *root;
    struct lookup *lookup;
    struct map *visits;
    struct buf path;
    struct buf found; /* the path of an object that is nested too deeply */
    bool found_by_ref;
    bool recursive;
    size_t refs;
};

/* The latest visit to the target of a "$ref". A target is revisited only from a deeper level than
 * before, which limits the visits to about MAX_LEVELS. */
struct visit {
    size_t next_level; /* the shallowest level from which the target may be visited again */
    bool under_way;
};

static void descend(struct descent *d, const json *schema, size_t level);

static void enter_target(struct descent *d, const json *target, size_t level) {
    struct visit *visit = node_slot(d->lookup, &d->visits, target, sizeof *visit);
    d->recursive |= visit->under_way;
    if (visit->under_way || level < visit->next_level)
        return;
    *visit = (struct visit){level + 1, true};
    descend(d, target, level);
    visit->under_way = false;
}

static void descend_into_each(struct descent *d, const json *schemas, size_t level) {
    size_t index = 0;
    JSON_EACH(schema, schemas) {
        size_t outside = json_kind(schemas) == JSON_ARRAY
                             ? path_enter_element(&d->path, index++)
                             : path_enter_member(&d->path, json_key(schema));
        descend(d, schema, level);
        d->path.size = outside;
    }
}

static void descend(struct descent *d, const json *schema, size_t level) {
    level += schema_is_for_objects(schema);
    if (level > MAX_LEVELS) {
        if (!d->found.size || (d->found_by_ref && !d->refs)) {
            buf_set(&d->found, buf_slice(&d->path));
            d->found_by_ref = d->refs > 0;
        }
        return;
    }
    JSON_EACH(keyword, schema) {
        struct slice name = json_key(keyword);
        size_t outside = path_enter_member(&d->path, name);
        if (slice_is(name, "properties") || slice_is(name, "anyOf") ||
            slice_is(name, "prefixItems")) {
            descend_into_each(d, keyword, level);
        } else if (slice_is(name, "items")) {
            descend(d, keyword, level);
        } else if (slice_is(name, "$ref") && d->refs < MAX_REF_CHAIN) {
            d->refs++;
            enter_target(d, lookup_ref(d->lookup, d->root, keyword), level);
            d->refs--;
        }
        d->path.size = outside;
    }
}

enum nesting schema_nesting(const json *schema, struct lookup *lookup, struct buf *path) {
    struct descent d = {.root = schema, .lookup = lookup};
    enter_target(&d, schema, 0);
    enum nesting nesting = !d.found.size                   ? NESTING_FITS
                           : d.found_by_ref && d.recursive ? NESTING_UNCLEAR
                                                           : NESTING_TOO_DEEP;
    buf_add(path, buf_slice(&d.found));
    buf_free(&d.path);
    buf_free(&d.found);
    return nesting;
}
