#include "migrate/schema/pattern.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <regex.h>

#include "base/alloc.h"
#include "base/buf.h"

/* regcomp() copies what a count repeats, and its cost climbs steeply with operators. */
enum { MAX_PATTERN_LEN = 200, MAX_COPIES = 100, MAX_OPERATORS = 20 };

#define DATE "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
#define TIME "[0-2][0-9]:[0-5][0-9]:[0-6][0-9](\\.[0-9]+)?([Zz]|[+-][0-2][0-9]:[0-5][0-9])?"

static const struct format {
    const char *name;
    const char *shape;
    int family; /* of an address, which has no shape here */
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

static bool matches(const char *expression, struct slice text) {
    regex_t compiled;
    if (text.size > PATTERN_LONGEST_TEXT ||
        regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB))
        return true;
    char *subject = slice_dup(text);
    bool found = regexec(&compiled, subject, 0, NULL, 0) != REG_NOMATCH;
    alloc_free(subject);
    regfree(&compiled);
    return found;
}

static bool is_printable_ascii(struct slice text) {
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] < ' ' || text.data[at] > '~')
            return false;
    return true;
}

/* Adds the printable characters that match one item of an ECMAScript pattern, a character or an
 * escape, to `set`. Returns the character if it is one, 0 for a class, and -1 if unsure. */
static int take_item(struct slice *pattern, bool set[static 128]) {
    bool escaped = slice_take_prefix(pattern, "\\");
    int c = pattern->size ? (unsigned char)pattern->data[0] : 'x';
    *pattern = slice_skip(*pattern, 1);
    if (!escaped || !isalnum(c)) {
        set[c] = true;
        return c;
    }
    if (!strchr("dDwWsS", c))
        return -1;
    for (int each = ' '; each <= '~'; each++) {
        bool in_class = tolower(c) == 'd'   ? isdigit(each)
                        : tolower(c) == 's' ? each == ' '
                                            : isalnum(each) || each == '_';
        set[each] |= in_class == (c == tolower(c));
    }
    return 0;
}

/* Rewrites a character, escape or bracketed class as a POSIX list of characters. */
static bool add_set(struct buf *out, struct slice *pattern) {
    bool set[128] = {0};
    bool bracketed = slice_take_prefix(pattern, "[");
    bool negated = bracketed && slice_take_prefix(pattern, "^");
    do {
        int first = slice_starts_with(*pattern, "]") && bracketed ? -1 : take_item(pattern, set);
        int last = first;
        if (bracketed && first > 0 && !slice_starts_with(*pattern, "-]") &&
            slice_take_prefix(pattern, "-"))
            last = take_item(pattern, set);
        if (first < 0 || last < first || (bracketed && !pattern->size))
            return false;
        memset(set + first, true, (size_t)(last - first));
    } while (bracketed && !slice_take_prefix(pattern, "]"));
    buf_add_text(out, "[\t");
    for (int c = ' '; c <= '~'; c++)
        if (set[c] != negated)
            buf_printf(out, "[.%c.]", c);
    buf_add_char(out, ']');
    return true;
}

/* Copies "{2,5}" and returns its largest number, or too large a one if it is something else. */
static size_t add_count(struct buf *out, struct slice *pattern) {
    struct slice range = slice_take_until(pattern, '}');
    buf_printf(out, "{%.*s}", SLICE_ARGS(range));
    struct slice least = slice_take_until(&range, ',');
    uint64_t count = 0;
    bool valid = slice_to_uint(least, &count) && (!range.size || slice_to_uint(range, &count));
    return valid && count <= MAX_COPIES ? (size_t)count : MAX_COPIES + 1;
}

/* A loop around what can match nothing takes regcomp() exponential time, so a group may repeat
 * only if it is `plain`: made of characters and "+" alone. */
static bool may_quantify(struct slice written, char quantifier, bool plain) {
    if (slice_ends_with(written, ")"))
        return quantifier == '?' || (plain && quantifier != '{');
    return slice_ends_with(written, "]") || slice_ends_with(written, ".");
}

static bool to_posix(struct buf *out, struct slice pattern) {
    size_t copies = 0;
    size_t operators = 0;
    bool open_is_plain = false;
    bool closed_is_plain = false;
    while (pattern.size) {
        char c = pattern.data[0];
        if (!strchr("()|^$.*+?{", c)) {
            if (!add_set(out, &pattern))
                return false;
            continue;
        }
        pattern = slice_skip(pattern, 1);
        if (strchr("*+?{", c) && !may_quantify(buf_slice(out), c, closed_is_plain))
            return false; /* so does "(?=" end here */
        closed_is_plain = open_is_plain && !slice_ends_with(buf_slice(out), "(");
        open_is_plain = c == '(' || (open_is_plain && strchr("+.", c));
        operators += c != ')';
        if (c == '{')
            copies += add_count(out, &pattern);
        else
            buf_add_char(out, c);
        if (strchr("(*+?{", c)) /* capturing and laziness do not change what matches */
            slice_take_prefix(&pattern, c == '(' ? "?:" : "?");
    }
    return copies <= MAX_COPIES && operators <= MAX_OPERATORS;
}

bool pattern_allows(struct slice pattern, struct slice text) {
    if (pattern.size > MAX_PATTERN_LEN || slice_contains(pattern, "[:") ||
        !is_printable_ascii(pattern) || !is_printable_ascii(text))
        return true;
    struct buf posix = {0};
    bool allowed = !to_posix(&posix, pattern) || matches(buf_text(&posix), text);
    buf_free(&posix);
    return allowed;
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

bool format_allows(const json *format, struct slice text) {
    const struct format *known = find_format(format);
    if (!known || known->shape)
        return !known || matches(known->shape, text);
    struct in6_addr address;
    char *subject = slice_dup(text);
    bool valid = inet_pton(known->family, subject, &address) == 1;
    alloc_free(subject);
    return valid;
}
