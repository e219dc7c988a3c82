/* The usage and finish reasons of a reply, for logs, metrics and budgets. */
#pragma once

#include "base/slice.h"

enum finish {
    FINISH_STOP,
    FINISH_LENGTH,
    FINISH_TOOL_CALLS,
    FINISH_FUNCTION_CALL,
    FINISH_CONTENT_FILTER,
    FINISH_COUNT
};

/* A figure that the upstream did not give is UNKNOWN_TOKENS, never a guess. */
enum { UNKNOWN_TOKENS = -1 };

/* A token count this large is treated as unknown, so that sums cannot overflow. */
#define MAX_TOKEN_COUNT (INT64_C(1) << 52)

struct usage {
    int64_t prompt;
    int64_t completion;
    int64_t total;
    int64_t cached;
    int64_t cache_write;
    int64_t reasoning;
};

enum { SUMMARY_TEXT_SIZE = 96 };

struct reply_summary {
    /* The upstream's id and model. Each is empty if unknown or too long. */
    char id[SUMMARY_TEXT_SIZE];
    char model[SUMMARY_TEXT_SIZE];
    bool has_usage;
    struct usage usage;
    unsigned finishes[FINISH_COUNT]; /* how many choices ended each way */
    unsigned refusals;
};

const char *finish_name(enum finish finish);

/* Sets a summary's `id` or `model`, unless the text is too long. */
static inline void summary_set_text(char field[static SUMMARY_TEXT_SIZE], struct slice text) {
    if (text.size && text.size < SUMMARY_TEXT_SIZE)
        *(char *)mempcpy(field, text.data, text.size) = '\0';
}
