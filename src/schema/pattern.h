/* The JSON Schema keywords "pattern" and "format". */
#pragma once

#include "json/json.h"

/* Whether the ECMA-262 regular expression matches anywhere in the text. Also true if the match
 * cannot be decided: the pattern does not compile, the text is not Unicode, or matching would take
 * too much time or memory. The work done is subtracted from `*steps_left`. */
bool pattern_allows(struct slice pattern, struct slice text, int64_t *steps_left);

/* Whether the value names one of strict mode's string formats. */
bool format_is_supported(const json *format);

/* Whether the text has the named format. Only syntax is checked, so February 31 is a date. Always
 * true for an unsupported format. */
bool format_allows(const json *format, struct slice text, int64_t *steps_left);
