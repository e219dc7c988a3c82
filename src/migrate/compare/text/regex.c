#include "migrate/compare/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/alloc.h"
#include "base/utf8.h"

struct regex *regex_new(const char *pattern, struct buf *why) {
    int error;
    PCRE2_SIZE offset;
    PCRE2_UCHAR message[256];
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, NULL);
    if (!code && why && pcre2_get_error_message(error, message, sizeof message) > 0)
        explain(why, "%s, at byte %zu", (const char *)message, offset);
    return (struct regex *)code;
}

struct regex *regex_built_in(const char *pattern) {
    struct regex *regex = alloc_checked(regex_new(pattern, NULL));
    pcre2_jit_compile((pcre2_code *)regex, PCRE2_JIT_COMPLETE); /* a failure only costs speed */
    return regex;
}

void regex_free(struct regex *regex) {
    pcre2_code_free((pcre2_code *)regex);
}

struct regex_scan regex_scan(const struct regex *regex, struct slice text) {
    size_t valid = 0;
    for (size_t size; valid < text.size && (size = utf8_char_size(slice_skip(text, valid)));)
        valid += size;
    return (struct regex_scan){.regex = regex,
                               .text = valid ? slice_head(text, valid) : S(""),
                               .match_data = alloc_checked(pcre2_match_data_create_from_pattern(
                                   (const pcre2_code *)regex, NULL))};
}

bool regex_next(struct regex_scan *scan) {
    const char *text = scan->text.data;
    int count =
        pcre2_match((const pcre2_code *)scan->regex, (PCRE2_SPTR)text, scan->text.size,
                    scan->offset, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, scan->match_data, NULL);
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(scan->match_data);
    if (count <= 0 || bounds[1] <= scan->offset)
        return false;
    scan->group = 0;
    for (size_t group = (size_t)count - 1; group; group--)
        if (bounds[2 * group] != PCRE2_UNSET)
            scan->group = group;
    const PCRE2_SIZE *found = &bounds[2 * scan->group];
    scan->found = (struct slice){text + found[0], found[1] - found[0]};
    scan->gap = slice_skip(slice_head(scan->text, bounds[0]), scan->offset);
    scan->offset = bounds[1];
    return true;
}

void regex_end(struct regex_scan *scan) {
    pcre2_match_data_free(scan->match_data);
}
