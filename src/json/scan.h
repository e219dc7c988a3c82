/* Finding the end of a JSON string while validating its escapes and its UTF-8. */
#pragma once

#include <stdbool.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The kinds of escape that a string has. The optional ones are \u and \/. */
enum { ESCAPES_ANY = 1, ESCAPES_OPTIONAL = 2 };

struct string_scan {
    const char *stop;  /* the closing quote, or the position of the fault */
    const char *fault; /* NULL for a valid string */
    unsigned escapes;
};

/* Skips ASCII other than controls, quotes and backslashes. */
const char *skip_plain_ascii(const char *at, const char *end);

/* `at` is the byte after the opening quote. Uses no vector instructions. */
struct string_scan scan_string_portable(const char *at, const char *end);

/* Needs x86-64 with AVX2 and BMI. Returns the closing quote, or NULL if the string is invalid. */
const char *scan_string_avx2(const char *at, const char *end, unsigned *kinds);

/* Like scan_string_portable(), with the widest vector instructions that the CPU has. */
struct string_scan scan_long_string(const char *at, const char *end);

/* Like scan_long_string(), with an inline fast path for short ASCII strings, which are the most
 * common. */
static inline struct string_scan scan_string(const char *at, const char *end) {
#ifdef __SSE2__
    for (const char *block = at; block < at + 64 && end - block >= 16; block += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)block);
        int quotes = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));
        int others = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')),
                                                    _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
        if (others & (quotes - 1) & ~quotes)
            break;
        if (quotes)
            return (struct string_scan){.stop = block + __builtin_ctz((unsigned)quotes)};
    }
#endif
    return scan_long_string(at, end);
}
