/* Scans 64 bytes at a time. Each test yields a mask with one bit per byte, so "the next byte" is a
 * left shift, and bits shifted out of one block are carried into the next. */
#include "json/scan.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,bmi")))
#define INLINE AVX2 __attribute__((always_inline)) static inline

/* A vector of 32 signed bytes. 0x80 to 0xff compare as negative, but in their usual order. */
typedef signed char bytes __attribute__((vector_size(32)));
#define BYTE(value) ((signed char)(value))

/* Evaluates `test` on the 64 bytes at `block`, and gives a mask with one bit for each byte. In
 * `test`, `b` is the byte and `next` is the byte after it. */
#define MASK(block, test)                                                                          \
    __extension__({                                                                                \
        uint64_t mask_ = 0;                                                                        \
        for (int half_ = 0; half_ < BLOCK; half_ += BLOCK / 2) {                                   \
            bytes b = load((block) + half_);                                                       \
            __attribute__((unused)) bytes next = load((block) + half_ + 1);                        \
            mask_ |= (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(test)) << half_;           \
        }                                                                                          \
        mask_;                                                                                     \
    })

enum { BLOCK = 64 };

/* State carried into the next block. Each mask marks some of that block's first bytes: those that
 * are escaped, those that must be hex digits, and those that must be UTF-8 continuation bytes. */
struct carry {
    uint64_t escaped;
    uint64_t hex;
    uint64_t continuation;
};

INLINE bytes load(const char *at) {
    bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

INLINE bool is_plain(const char *block) {
    bytes b = load(block);
    bytes c = load(block + BLOCK / 2);
    return !_mm256_movemask_epi8(
        (__m256i)((b == '"') | (b == '\\') | (b < ' ') | (c == '"') | (c == '\\') | (c < ' ')));
}

/* Returns the mask of the bytes that a backslash escapes. In a run of backslashes, the first, third
 * and so on each begin an escape. */
INLINE uint64_t find_escaped(uint64_t backslashes, struct carry *carry) {
    const uint64_t even = 0x5555555555555555U;
    backslashes &= ~carry->escaped;
    uint64_t even_starts = backslashes & ~(backslashes << 1) & even;
    uint64_t even_runs = backslashes & ~(backslashes + even_starts);
    uint64_t escapes = (even_runs & even) | (backslashes & ~even_runs & ~even);
    uint64_t escaped = escapes << 1 | carry->escaped;
    carry->escaped = escapes >> 63;
    return escaped;
}

/* Tests for 'n', 'r' or 't' by a table lookup on each byte's low four bits, which differ among
 * these letters. */
INLINE bytes is_n_r_or_t(bytes b) {
    __m128i table = _mm_setr_epi8(-1, 0, 'r', 0, 't', 0, 0, 0, 0, 0, 0, 0, 0, 0, 'n', 0);
    return b == (bytes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), (__m256i)b);
}

/* Returns the mask of invalid escapes. `letters` marks the escaped bytes other than quotes and
 * backslashes. */
INLINE uint64_t find_bad_escapes(const char *block, uint64_t letters, struct carry *carry,
                                 uint64_t *optional) {
    letters &= ~MASK(block, is_n_r_or_t(b));
    if (!(letters | carry->hex))
        return 0;
    uint64_t u = letters & MASK(block, b == 'u');
    uint64_t hex = u << 1 | u << 2 | u << 3 | u << 4 | carry->hex;
    carry->hex = u >> 63 | u >> 62 | u >> 61 | u >> 60;
    uint64_t is_hex = MASK(block, ((b > '/') & (b < ':')) | (((b | 32) > '`') & ((b | 32) < 'g')));
    letters &= ~u;
    *optional = u;
    if (letters) {
        *optional |= letters & MASK(block, b == '/');
        letters &= ~*optional & ~MASK(block, (b == 'b') | (b == 'f'));
    }
    return letters | (hex & ~is_hex);
}

INLINE uint64_t find_bad_utf8(const char *block, uint64_t high, struct carry *carry) {
    uint64_t continuations = MASK(block, b < BYTE(0xc0));
    uint64_t leads = high & ~continuations;
    uint64_t of_three = high & MASK(block, b > BYTE(0xdf));
    uint64_t of_four = high & MASK(block, b > BYTE(0xef));
    uint64_t expected = leads << 1 | of_three << 2 | of_four << 3 | carry->continuation;
    carry->continuation = leads >> 63 | of_three >> 62 | of_four >> 61;
    uint64_t out_of_range =
        MASK(block, ((b & BYTE(0xfe)) == BYTE(0xc0)) | ((b == BYTE(0xe0)) & (next < BYTE(0xa0))) |
                        ((b == BYTE(0xed)) & (next > BYTE(0x9f))));
    if (of_four)
        out_of_range |=
            of_four & MASK(block, (b > BYTE(0xf4)) | ((b == BYTE(0xf0)) & (next < BYTE(0x90))) |
                                      ((b == BYTE(0xf4)) & (next > BYTE(0x8f))));
    return (expected ^ continuations) | out_of_range;
}

AVX2 const char *scan_string_avx2(const char *at, const char *end, unsigned *kinds) {
    struct carry carry = {0};
    uint64_t escapes = 0;
    uint64_t optional_escapes = 0;
    char padded[BLOCK + 1];
    for (;; at += BLOCK) {
        const char *block = at;
        if (end - at <= BLOCK) { /* NUL padding makes an unterminated string invalid */
            block = memcpy(memset(padded, 0, sizeof padded), at, (size_t)(end - at));
        }
        if (!(carry.escaped | carry.hex | carry.continuation) && is_plain(block))
            continue;
        uint64_t quotes = MASK(block, b == '"');
        uint64_t backslashes = MASK(block, b == '\\');
        uint64_t odd = MASK(block, b < ' '); /* control characters and non-ASCII bytes */
        uint64_t high = odd ? MASK(block, b) : 0;
        uint64_t escaped = find_escaped(backslashes, &carry);
        uint64_t bad = odd & ~high;
        uint64_t optional = 0;
        if (escaped | carry.hex)
            bad |= find_bad_escapes(block, escaped & ~(quotes | backslashes), &carry, &optional);
        if (high | carry.continuation)
            bad |= find_bad_utf8(block, high, &carry);
        quotes &= ~escaped;
        /* A mask of the bytes up to and including the first quote, or of all if there is none. */
        uint64_t inside = quotes ^ (quotes - 1);
        escapes |= backslashes & inside;
        optional_escapes |= optional & inside;
        if (bad & inside)
            return NULL;
        if (quotes) {
            *kinds = (escapes ? ESCAPES_ANY : 0U) | (optional_escapes ? ESCAPES_OPTIONAL : 0U);
            return at + __builtin_ctzll(quotes);
        }
    }
}

#endif
