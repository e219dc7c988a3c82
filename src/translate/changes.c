#include "translate/changes.h"

#include <ctype.h>

enum { MAX_NAMED = 32 };

const char *fate_name(enum fate fate) {
    static const char *const names[FATE_COUNT] = {"emulated", "dropped", "refused",   "added",
                                                  "renamed",  "chat",    "translated"};
    return names[fate];
}

static bool is_listed(const changes *list, const struct change *change) {
    VEC_EACH(listed, list)
        if (listed->fate == change->fate && strcmp(listed->field, change->field) == 0)
            return true;
    return false;
}

void changes_note(changes *list, struct slice field, enum fate fate) {
    struct change change = {.field = "_", .fate = fate};
    for (size_t at = 0; at < MIN(field.size, sizeof change.field - 1); at++) {
        char c = field.data[at];
        change.field[at] = (char)(isalnum((unsigned char)c) || c == '.' || c == '-' ? c : '_');
    }
    if (list->count >= MAX_NAMED && !is_listed(list, &change))
        change = (struct change){"other", fate};
    if (!is_listed(list, &change))
        VEC_PUSH(list, change);
}

void changes_merge(changes *list, const changes *more) {
    VEC_EACH(change, more)
        changes_note(list, slice_of(change->field), change->fate);
}

void changes_write(const changes *list, struct buf *out) {
    VEC_EACH(change, list)
        buf_printf(out, "%s%s=%s", change == list->items ? "" : ", ", change->field,
                   fate_name(change->fate));
}

void changes_free(changes *list) {
    alloc_free(list->items);
    *list = (changes){0};
}
