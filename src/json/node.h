/* How json/ uses a cJSON node: `valuestring` and `valueint` span the value's source text, while
 * `string` and `valuedouble` span its decoded key. Neither ends in a NUL. `type` has its kind,
 * and whether it is a string with escapes. */
#pragma once

#include <cJSON.h>

#include "json/json.h"

/* The last two are the ESCAPES_ bits of scan.h, moved above the kind. */
enum { NODE_KIND_BITS = 7, NODE_HAS_ESCAPES = 8, NODE_HAS_OPTIONAL_ESCAPES = 16 };

static inline enum json_kind node_kind(const cJSON *node) {
    return (enum json_kind)(node->type & NODE_KIND_BITS);
}

static inline bool node_has_escapes(const cJSON *node) {
    return node->type & NODE_HAS_ESCAPES;
}

static inline void node_set_raw(cJSON *node, struct slice raw) {
    node->valuestring = (char *)raw.data;
    node->valueint = (int)raw.size;
}

static inline struct slice node_raw(const cJSON *node) {
    return (struct slice){node->valuestring, (size_t)node->valueint};
}

static inline void node_set_key(cJSON *node, struct slice key) {
    node->string = (char *)key.data;
    node->valuedouble = (int)key.size;
}

static inline struct slice node_key(const cJSON *node) {
    return (struct slice){node->string, (size_t)(int)node->valuedouble};
}
