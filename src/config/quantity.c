/* The option types that hold numbers. */
#include <ctype.h>
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "config/option.h"

/* The largest value of any numeric option. A double holds every integer up to 2^53 exactly, and
 * adding this many microseconds to the clock cannot overflow 64 bits. */
#define MAX_QUANTITY (INT64_C(1) << 53)

struct unit {
    int64_t factor;
    const char *const *names; /* error messages use the first name */
};

#define UNIT(factor, ...)                                                                          \
    {                                                                                              \
        factor, (const char *const[]) {                                                            \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }

/* In each list, the largest unit comes first. */
static const struct unit no_units[] = {UNIT(1, ""), {0}};
static const struct unit size_units[] = {
    UNIT(1024 * GIGABYTE, "TB", "T", "Ti", "TiB"),
    UNIT(GIGABYTE, "GB", "G", "Gi", "GiB"),
    UNIT(MEGABYTE, "MB", "M", "Mi", "MiB"),
    UNIT(KILOBYTE, "kB", "K", "Ki", "KiB"),
    UNIT(1, "B", "", "bytes"),
    {0},
};
static const struct unit time_units[] = {
    UNIT(86400 * SECOND, "d", "day", "days"),
    UNIT(3600 * SECOND, "h", "hour", "hours"),
    UNIT(60 * SECOND, "m", "min", "minute", "minutes"),
    UNIT(SECOND, "s", "", "sec", "second", "seconds"),
    UNIT(MILLISECOND, "ms"),
    {0},
};

/* Takes digits with an optional fraction, and the spaces after them. No sign, exponent or NaN. */
static bool take_decimal(struct slice *text, double *number) {
    const char *digits = "0123456789";
    size_t whole = strspn(text->data, digits);
    size_t fraction = text->data[whole] == '.' ? strspn(text->data + whole + 1, digits) : 0;
    size_t size = whole + (fraction ? fraction + 1 : 0);
    char *end = NULL;
    *number = strtod(text->data, &end);
    bool ok = size > 0 && end == text->data + size && isfinite(*number);
    *text = slice_skip(*text, size + strspn(text->data + size, " "));
    return ok;
}

/* Takes a number and its unit, and adds their product to `sum`. */
static bool take_amount(struct slice *text, const struct unit *units, double *sum) {
    double number = 0;
    if (!take_decimal(text, &number))
        return false;
    struct slice word = {text->data, 0};
    while (isalpha((unsigned char)word.data[word.size]))
        word.size++;
    *text = slice_skip(*text, word.size + strspn(text->data + word.size, " "));
    if (!word.size && (text->size || *sum > 0)) /* "1 000s" and "1h30" are ambiguous */
        return false;
    for (; units->factor; units++)
        for (const char *const *name = units->names; *name; name++)
            if (slice_is_nocase(word, *name)) {
                *sum += number * (double)units->factor;
                return true;
            }
    return false;
}

static bool check_range(const struct option_input *input, const struct unit *unit, double value) {
    int64_t least = input->option->min;
    int64_t most = input->option->max ? input->option->max : MAX_QUANTITY;
    if (value >= (double)least && value <= (double)most)
        return true;
    bool is_low = value < (double)least;
    int64_t bound = is_low ? least : most;
    while (unit[1].factor && bound % unit->factor)
        unit++;
    return explain(input->why, "'%.200s' is out of range; the %s is %lld%s", input->text.data,
                   is_low ? "least" : "most", (long long)(bound / unit->factor), unit->names[0]);
}

static bool parse_whole(const struct option_input *input, const struct unit *units,
                        const char *expected, size_t *field) {
    if (slice_is(slice_of(input->option->default_text), "auto") &&
        slice_is_nocase(input->text, "auto")) {
        *field = OPTION_AUTO;
        return true;
    }
    struct slice rest = input->text;
    double value = 0;
    /* "10.000" is ten thousand in much of the world. */
    bool is_ambiguous =
        slice_contains(rest, ".") && isdigit((unsigned char)rest.data[rest.size - 1]);
    if (is_ambiguous || !take_amount(&rest, units, &value) || rest.size)
        return option_reject(input, expected);
    if (!check_range(input, units, value))
        return false;
    *field = (size_t)value;
    return true;
}

static bool parse_count(const struct option_input *input, void *field) {
    return parse_whole(input, no_units, "a whole number", field);
}

static bool parse_size(const struct option_input *input, void *field) {
    return parse_whole(input, size_units, "a size such as 512kB or 64MB", field);
}

static bool parse_duration(const struct option_input *input, void *field) {
    struct slice rest = input->text;
    double value = 0;
    do {
        if (!take_amount(&rest, time_units, &value))
            return option_reject(input, "a duration such as 500ms, 30s or 1h30m");
    } while (rest.size);
    if (!check_range(input, time_units, value))
        return false;
    *(int64_t *)field = llround(value);
    return true;
}

static bool parse_number(const struct option_input *input, void *field) {
    struct slice rest = input->text;
    if (!take_decimal(&rest, field) || rest.size)
        return option_reject(input, "a number such as 2 or 0.5");
    return check_range(input, no_units, *(double *)field);
}

/* The % is required, because a bare 0.5 or 1 could mean either a fraction or a percentage. */
static bool parse_share(const struct option_input *input, void *field) {
    struct slice rest = input->text;
    double percent = slice_is_nocase(rest, "all") ? 100 : 0;
    bool is_word = percent > 0 || slice_is_nocase(rest, "none") || slice_is_nocase(rest, "off") ||
                   slice_is(rest, "0");
    if (!is_word && !(take_decimal(&rest, &percent) && slice_is(rest, "%") && percent <= 100))
        return option_reject(input, "all, none or a percentage such as 5%");
    *(double *)field = percent / 100;
    return true;
}

const struct option_type option_count = {.value = "N", .parse = parse_count};
const struct option_type option_size = {.value = "SIZE", .parse = parse_size};
const struct option_type option_duration = {.value = "TIME", .parse = parse_duration};
const struct option_type option_number = {.value = "NUMBER", .parse = parse_number};
const struct option_type option_share = {.value = "PERCENT", .parse = parse_share};
