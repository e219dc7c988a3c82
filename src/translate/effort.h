/* How hard a model is asked to reason. */
#pragma once

/* From least to most. */
enum effort {
    EFFORT_UNSET,
    EFFORT_NONE,
    EFFORT_MINIMAL,
    EFFORT_LOW,
    EFFORT_MEDIUM,
    EFFORT_HIGH,
    EFFORT_XHIGH,
    EFFORT_MAX,
    EFFORT_COUNT
};

typedef unsigned effort_set;

#define ALL_EFFORTS ((1U << EFFORT_COUNT) - (1U << EFFORT_NONE))

static inline effort_set effort_bit(enum effort effort) {
    return 1U << effort;
}

/* NULL for EFFORT_UNSET. */
static inline const char *effort_name(enum effort effort) {
    static const char *const names[EFFORT_COUNT] = {0,        "none", "minimal", "low",
                                                    "medium", "high", "xhigh",   "max"};
    return names[effort];
}
