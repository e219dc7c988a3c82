/* cJSON checks the grammar of the skeleton (see skeleton.h) and builds the tree. Each node is then
 * pointed at its own text in the source. */
#include <pthread.h>

#include "json/node.h"
#include "json/skeleton.h"

/* The arena for cJSON's allocation hooks, which are global and take no context argument. */
static _Thread_local struct arena *parsing_into;

static void *allocate_node(size_t size) {
    return arena_alloc(parsing_into, size);
}

static void leave_node_to_arena(void *node) {
    (void)node;
}

static void install_hooks(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate_node, leave_node_to_arena});
}

static struct slice text_of(const struct span *span, const char *source) {
    return (struct slice){source + span->start, span->size};
}

/* Points a node, its later siblings and their descendants at their spans of the source. Returns the
 * next unused span. */
static const struct span *attach(cJSON *node, const struct span *span, const char *source,
                                 struct arena *arena) {
    for (; node; node = node->next) {
        if (node->string) {
            struct slice key = text_of(span, source);
            node_set_key(node, span->type & NODE_HAS_ESCAPES ? json_unescape(arena, key) : key);
            span++;
        }
        node_set_raw(node, text_of(span, source));
        node->type = (int)span++->type;
        if (node->child)
            span = attach(node->child, span, source, arena);
    }
    return span;
}

static cJSON *build_tree(const struct skeleton *skeleton, const char *source, struct arena *arena,
                         struct json_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    parsing_into = arena;
    const char *stop = NULL;
    cJSON *root = cJSON_ParseWithLengthOpts(skeleton->text, skeleton->size + 1, &stop, true);
    if (root)
        attach(root, skeleton->spans, source, arena);
    else
        *error = (struct json_error){"missing or misplaced punctuation",
                                     skeleton_locate(skeleton, stop)};
    return root;
}

const json *json_parse_claiming(struct arena *arena, struct slice text, size_t max_values,
                                struct claim *memory, struct json_error *error) {
    struct skeleton skeleton;
    struct json_error parse_error;
    const json *root =
        skeleton_build(&skeleton, text.size ? text : S(""), max_values, memory, &parse_error)
            ? build_tree(&skeleton, text.data, arena, &parse_error)
            : NULL;
    if (!root && error)
        *error = parse_error;
    skeleton_free(&skeleton);
    return root;
}

const json *json_parse_within(struct arena *arena, struct slice text, size_t max_values,
                              struct json_error *error) {
    return json_parse_claiming(arena, text, max_values, NULL, error);
}

const json *json_parse(struct arena *arena, struct slice text, struct json_error *error) {
    return json_parse_claiming(arena, text, JSON_MAX_VALUES, NULL, error);
}
