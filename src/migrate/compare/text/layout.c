#include "migrate/compare/text/layout.h"

#include <ctype.h>

const char *format_name(enum format format) {
    static const char *const names[FORMAT_COUNT] = {"Markdown emphasis", "Markdown headings",
                                                    "Lists", "Markdown code", "Markdown tables"};
    return names[format];
}

static bool starts_with_any(struct slice text, const char *const *prefixes) {
    while (*prefixes && !slice_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool starts_with_item_number(struct slice line) {
    static const char *const marks[] = {". ", ") ", "、", "．", "）", NULL};
    size_t digits = 0;
    while (digits < line.size && isdigit((unsigned char)line.data[digits]))
        digits++;
    struct slice rest = slice_skip(line, digits);
    bool is_before_unspaced = rest.size > 1 && rest.data[0] == '.' && rest.data[1] & 0x80;
    return digits >= 1 && digits <= 2 && (starts_with_any(rest, marks) || is_before_unspaced);
}

bool is_item_number(struct slice text, struct slice digits) {
    size_t offset = (size_t)(digits.data - text.data);
    size_t start = offset;
    while (start && strchr(" \t*#", text.data[start - 1]))
        start--;
    return (!start || text.data[start - 1] == '\n') &&
           starts_with_item_number(slice_skip(text, offset));
}

/* Whether two of `mark` enclose some words, as in *this*, and not as in a*b*c or snake_case_name.
 */
static bool has_enclosed(struct slice line, char mark) {
    bool is_open = false;
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] != mark)
            continue;
        unsigned char before = at ? (unsigned char)line.data[at - 1] : ' ';
        unsigned char after = at + 1 < line.size ? (unsigned char)line.data[at + 1] : ' ';
        bool is_in_run = before == (unsigned char)mark;
        if (is_open && !is_in_run && before != ' ' && !isalnum(after))
            return true;
        is_open |= !isalnum(before) && after != ' ' && after != (unsigned char)mark;
    }
    return false;
}

static bool is_heading(struct slice line) {
    size_t level = 0;
    while (slice_take_prefix(&line, "#"))
        level++;
    return level && slice_starts_with(line, " ");
}

struct layout layout_of(struct slice text) {
    static const char *const bullets[] = {"- ", "* ", "+ ", "•", "・", "– ", NULL};
    struct layout layout = {0};
    while (text.size) {
        struct slice line = slice_trim(slice_take_until(&text, '\n'));
        bool is_item = starts_with_any(line, bullets) || starts_with_item_number(line);
        const bool has[FORMAT_COUNT] = {
            [FORMAT_EMPHASIS] = has_enclosed(line, '*') || has_enclosed(line, '_'),
            [FORMAT_HEADING] = is_heading(line),
            [FORMAT_LIST] = is_item,
            [FORMAT_CODE] = slice_starts_with(line, "```") || has_enclosed(line, '`'),
            [FORMAT_TABLE] = slice_starts_with(line, "|") && slice_contains(line, "--"),
        };
        for (enum format format = 0; format < FORMAT_COUNT; format++)
            layout.formats |= (unsigned)has[format] << format;
        layout.items += is_item;
    }
    return layout;
}
