/* The keywords "pattern" and "format", checked with POSIX regular expressions. Both functions say
 * false only of text that certainly fails. */
#pragma once

#include "json/json.h"

enum { PATTERN_LONGEST_TEXT = 256 };

/* Passes what POSIX cannot express or might take long over: lookarounds, back-references, Unicode
 * classes, intricate patterns, and text that is long or not printable ASCII. */
bool pattern_allows(struct slice pattern, struct slice text);

/* Whether the value names one of strict mode's string formats. */
bool format_is_supported(const json *format);

/* Checks the shape alone: February 31 is a date. Any text passes a format that is not supported. */
bool format_allows(const json *format, struct slice text);
