#pragma once

#include <stdbool.h>

/* On x86-64 with AVX2: the closing quote of a valid string, or NULL without saying what is wrong.
 */
const char *scan_string_avx2(const char *at, const char *end, bool *has_escapes);
