#include "bridge/error_search.h"

#include <ctype.h>

/* The cause is named early in a message. */
enum { SEARCHED_LEN = 1024 };

static bool starts_with_phrase(struct slice text, const char *phrase) {
    for (size_t at = 0; *phrase; phrase++) {
        int next = at < text.size ? tolower((unsigned char)text.data[at]) : '\0';
        if (*phrase == ' ')
            at += next == ' ' || next == '_' || next == '-';
        else if (next == *phrase)
            at++;
        else
            return false;
    }
    return true;
}

bool has_phrase(const struct buf *text, const char *const *phrases) {
    struct slice head = slice_head(buf_slice(text), SEARCHED_LEN);
    for (; *phrases; phrases++)
        for (size_t start = 0; start < head.size; start++)
            if (starts_with_phrase(slice_skip(head, start), *phrases))
                return true;
    return false;
}

bool error_has_code(const struct api_error *error, const char *const *phrases) {
    return has_phrase(&error->code, phrases) || has_phrase(&error->type, phrases);
}

static bool mentions_name(struct slice text, struct slice name) {
    for (size_t start = 0; start < text.size; start++) {
        size_t at = start;
        size_t matched = 0;
        for (; matched < name.size && at < text.size; matched++) {
            if (tolower((unsigned char)text.data[at]) == name.data[matched])
                at++;
            else if (name.data[matched] != '_')
                break;
        }
        if (matched == name.size && (start == 0 || !isalnum((unsigned char)text.data[start - 1])) &&
            (at == text.size || !isalnum((unsigned char)text.data[at])))
            return true;
    }
    return false;
}

struct slice error_blamed_field(const struct api_error *error) {
    struct slice param = buf_slice(&error->param);
    slice_take_prefix(&param, "body.");
    return slice_is_among(param, ANY_OF("model", "None", "null")) ? S("") : param;
}

bool error_mentions(const struct api_error *error, struct slice name) {
    return mentions_name(slice_head(buf_slice(&error->message), SEARCHED_LEN), name);
}

bool error_names(const struct api_error *error, const char *name) {
    struct slice param = error_blamed_field(error);
    if (!name || !param.size)
        return name && error_mentions(error, slice_of(name));
    return slice_take_prefix(&param, name) && (!param.size || strchr(".[", param.data[0]));
}
