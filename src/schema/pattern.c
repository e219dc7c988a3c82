#include "schema/pattern.h"

#include <arpa/inet.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The limits on one match. A step is trying one item of the pattern, or moving over one byte. */
enum { BASE_STEPS = 100000, STEPS_PER_BYTE = 50, MAX_HEAP_KB = 16 * 1024, DFA_WORKSPACE = 1000 };

/* The steps charged for compiling a pattern, per byte of the pattern. */
enum { COMPILE_STEPS_PER_BYTE = 10 };

/* These options bring PCRE2's syntax as close to ECMA-262 as possible. */
static const uint32_t DIALECT = PCRE2_UTF | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY |
                                PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C;

#define DATE "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
#define TIME "[0-2][0-9]:[0-5][0-9]:[0-6][0-9](\\.[0-9]+)?([Zz]|[+-][0-2][0-9]:[0-5][0-9])?"

static const struct format {
    const char *name;
    const char *pattern;
    int family; /* for an IP address: the family for inet_pton(), used instead of a pattern */
} formats[] = {
    {"date-time", "^" DATE "[Tt ]" TIME "$", 0},
    {"date", "^" DATE "$", 0},
    {"time", "^" TIME "$", 0},
    {"duration", "^P[0-9T][0-9.,YMWDTHS]+$", 0},
    {"email", "^.+@[^@ ]+$", 0},
    {"hostname", "^[A-Za-z0-9][A-Za-z0-9.-]*$", 0},
    {"uuid", "^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$", 0},
    {"ipv4", NULL, AF_INET},
    {"ipv6", NULL, AF_INET6},
};

struct meter {
    int64_t steps_left;
    int64_t position;
};

/* A PCRE2 callout that limits a match's total work. PCRE2's own limit would allow quadratic time:
 * it restarts at each position in the text, and ignores the bytes that a quantifier consumes. */
static int count_steps(pcre2_callout_block *block, void *context) {
    struct meter *meter = context;
    meter->steps_left -= 1 + llabs((int64_t)block->current_position - meter->position);
    meter->position = (int64_t)block->current_position;
    return meter->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static pcre2_code *compile(struct slice pattern) {
    pcre2_compile_context *context = alloc_checked(pcre2_compile_context_create(NULL));
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALT_BSUX); /* allows \u0041, \u{41} */
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF); /* "." does not match CR or LF */
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                                     DIALECT | PCRE2_AUTO_CALLOUT, &error, &offset, context);
    pcre2_compile_context_free(context);
    return code;
}

bool pattern_allows(struct slice pattern, struct slice text, int64_t *steps_left) {
    *steps_left -= COMPILE_STEPS_PER_BYTE * (int64_t)pattern.size;
    pcre2_code *code = compile(pattern);
    if (!code)
        return true;
    int64_t limit = BASE_STEPS + STEPS_PER_BYTE * (int64_t)text.size;
    struct meter meter = {.steps_left = limit};
    pcre2_match_data *match = alloc_checked(pcre2_match_data_create(1, NULL));
    pcre2_match_context *context = alloc_checked(pcre2_match_context_create(NULL));
    pcre2_set_callout(context, count_steps, &meter);
    pcre2_set_match_limit(context, (uint32_t)MIN(limit, UINT32_MAX));
    pcre2_set_heap_limit(context, MAX_HEAP_KB); /* also limits the depth of backtracking */
    int result = pcre2_match(code, (PCRE2_SPTR)text.data, text.size, 0, 0, match, context);
    /* If backtracking explodes, as in (a+)+, PCRE2's slower DFA matcher can often still decide. */
    if (result == PCRE2_ERROR_MATCHLIMIT || result == PCRE2_ERROR_HEAPLIMIT) {
        int workspace[DFA_WORKSPACE];
        meter.steps_left += limit;
        *steps_left -= limit;
        result = pcre2_dfa_match(code, (PCRE2_SPTR)text.data, text.size, 0, PCRE2_DFA_SHORTEST,
                                 match, context, workspace, DFA_WORKSPACE);
    }
    *steps_left -= limit - meter.steps_left;
    pcre2_match_context_free(context);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return result != PCRE2_ERROR_NOMATCH;
}

static const struct format *find_format(const json *name) {
    for (size_t at = 0; at < COUNT_OF(formats); at++)
        if (json_is(name, formats[at].name))
            return &formats[at];
    return NULL;
}

bool format_is_supported(const json *format) {
    return find_format(format);
}

bool format_allows(const json *format, struct slice text, int64_t *steps_left) {
    const struct format *known = find_format(format);
    if (!known)
        return true;
    if (known->pattern)
        return pattern_allows(slice_of(known->pattern), text, steps_left);
    struct in6_addr address;
    char *subject = slice_dup(text);
    bool valid = inet_pton(known->family, subject, &address) == 1;
    alloc_free(subject);
    return valid;
}
