/* Computer use travels to a Chat client as calls of one function, whose arguments are the fields of
 * the computer_call item other than those that identify it. */
#pragma once

#include "json/write.h"

#define COMPUTER_FUNCTION "computer"

/* Appends those members of `object` that say what to do. */
static inline void computer_put_fields(struct buf *out, const json *object) {
    static const char *const identity[] = {"type", "id", "call_id", "status", NULL};
    JSON_EACH(member, object) {
        if (!slice_is_among(json_key(member), identity)) {
            json_put_name(out, json_key(member));
            json_put_compact(out, NULL, member);
        }
    }
}
