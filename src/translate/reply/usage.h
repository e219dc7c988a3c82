/* The usage of a completion: the sum of its responses' usage, under Chat's names. */
#pragma once

#include "base/buf.h"
#include "translate/reply/summary.h"
#include "json/json.h"

enum usage_part { USAGE_TOP, USAGE_PROMPT_DETAILS, USAGE_COMPLETION_DETAILS, USAGE_PARTS };

/* `{0}` is empty. */
struct usage_sum {
    struct usage tokens;
    size_t responses;
    struct buf extras[USAGE_PARTS]; /* a server's own members, such as `cost`, as JSON */
};

struct usage usage_of(const json *usage);

/* Adds a response's `usage`, unless it lacks the input or output tokens. */
void usage_add(struct usage_sum *sum, const json *usage);

void usage_put(const struct usage_sum *sum, struct buf *out);

void usage_free(struct usage_sum *sum);
