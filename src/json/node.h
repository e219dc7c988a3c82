/* How json/ repurposes a cJSON node's members. `valuestring` and `valueint` are the start and size
 * of the value's source text. `string` and `valuedouble` are the start and size of its decoded key.
 * Neither text ends in a NUL. `type` holds the value's kind and the escape flags. */
#pragma once

#include <cJSON.h>

#include "json/json.h"

/* The two escape flags are scan.h's ESCAPES_ bits, shifted above the kind's bits. */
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
