#include "migrate/compare/decision/check.h"

#include <math.h>

struct check *check_add(struct checks *checks, const char *name, const char *label,
                        enum check_outcome outcome) {
    VEC_PUSH(&checks->list, (struct check){name, label, outcome, .group = checks->group});
    return VEC_LAST(&checks->list);
}

void checks_free(struct checks *checks) {
    VEC_EACH(check, &checks->list) {
        buf_free(&check->finding);
        buf_free(&check->detail);
        buf_free(&check->advice);
    }
    alloc_free(checks->list.items);
    arena_free(&checks->arena);
}

const char *phrase(struct checks *checks, const char *format, ...) {
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return arena_take(&checks->arena, &text).data;
}

const char *count_phrase(struct checks *checks, double count) {
    count = round(count);
    return count < 1000 ? phrase(checks, "%.0f", count)
                        : phrase(checks, "%s,%03.0f", count_phrase(checks, floor(count / 1000)),
                                 fmod(count, 1000));
}

const char *requests_phrase(struct checks *checks, uint64_t count) {
    return phrase(checks, "%s request%s", count_phrase(checks, (double)count), plural(count));
}

/* Rounded down, so that 100% is shown only for exactly 100%. */
const char *percent_phrase(struct checks *checks, double share) {
    return share < 0.1 ? phrase(checks, "%.2g%%", share * 100)
                       : phrase(checks, "%g%%", floor(share * 1000 + EPSILON) / 10);
}

const char *side_phrase(struct checks *checks, enum side side) {
    const struct group *group = checks->group;
    if (!group->is_renamed)
        return phrase(checks, "the %s side", side_name(side));
    return side == SIDE_OLD && group->has_other_models ? "the old models" : group->models[side];
}
