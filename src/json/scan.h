/* Finding the end of a JSON string while validating its escapes and its UTF-8. */
#pragma once

#include <stdbool.h>

struct string_scan {
    const char *stop;  /* the closing quote, or where the fault is */
    const char *fault; /* NULL for a valid string */
    bool has_escapes;
};

/* `at` is the byte after the opening quote. Uses vector instructions where the CPU has them. */
struct string_scan scan_string(const char *at, const char *end);

/* The same in plain C. */
struct string_scan scan_string_portable(const char *at, const char *end);
