/* The inputs to a decision other than the results: the size of the input, and the thresholds. A run
 * saves these in run.json, so that `report` reaches the same decision. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

struct thresholds {
    double margin;          /* how far the new side's score may lie below the old side's */
    double min_coverage;    /* the share of the input that must be compared */
    double max_error_rise;  /* the allowed rise in the share of attempts that fail */
    double max_token_ratio; /* new / old; with one model, also limits the length of answers */
    double max_time_ratio;
    bool allows_chat; /* requests that stayed on Chat fail no check, but count as not compared */
};

extern const struct thresholds DEFAULT_THRESHOLDS;

struct scope {
    bool is_known;    /* if false, only the thresholds are set */
    uint64_t entries; /* of the input */
    uint64_t unreadable;
    uint64_t beyond_limit;
    const char *prices; /* see prices.h; may be NULL */
    struct thresholds thresholds;
};

bool scope_write(const struct scope *scope, const char *path, struct buf *why);

/* If the file is missing or damaged, the scope is unknown and has the default thresholds. */
struct scope scope_read(struct arena *arena, const char *path);
