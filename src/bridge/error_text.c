#include "bridge/error_text.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/utf8.h"
#include "json/write.h"

enum {
    MAX_SEARCHED_LEN = 2048,           /* how much of an error is searched; the cause comes early */
    MAX_REQUEST_LEN = 4 * 1024 * 1024, /* how much of the request is searched for quotations */
    QUOTATION_WORDS = 4, /* this many words in a row from the request are a quotation */
    MAX_GAP_WORDS = 3,
};

static bool is_word_char(char c) {
    return (unsigned)(c | 0x20) - 'a' < 26 || (unsigned)c - '0' < 10 || c == '_';
}

/* Takes the next word off `text`. Returns an empty word at the end. */
static struct slice take_word(struct slice *text) {
    size_t start = 0;
    while (start < text->size && !is_word_char(text->data[start]))
        start++;
    size_t end = start;
    while (end < text->size && is_word_char(text->data[end]))
        end++;
    struct slice word = slice_skip(slice_head(*text, end), start);
    *text = slice_skip(*text, end);
    return word;
}

static const char *const quotes[] = {"'", "\"", "\\\"", "`", "“",  "”",  "‘",
                                     "’", "„",  "«",    "»", "「", "」", NULL};

static bool take_quote_off_end(struct slice *before) {
    bool found = false;
    for (const char *const *quote = quotes; *quote && !found; quote++)
        found = slice_take_suffix(before, *quote);
    slice_take_suffix(before, "\\");
    return found;
}

static bool take_quote_off_start(struct slice *after) {
    for (const char *const *quote = quotes; *quote; quote++)
        if (slice_take_prefix(after, *quote))
            return true;
    return false;
}

static bool is_in_path(struct slice before, struct slice after) {
    int last = before.size ? (unsigned char)before.data[before.size - 1] : ' ';
    char previous = (char)(before.size > 1 ? before.data[before.size - 2] : ' ');
    return slice_starts_with(after, "[") ||
           (after.size > 1 && after.data[0] == '.' && is_word_char(after.data[1])) ||
           (last == '.' && (is_word_char(previous) || previous == ']' || previous == '$')) ||
           (last == '/' && !isalpha((unsigned char)previous)); /* not "input/output" */
}

/* Whether a quoted word is a key in a printed object, or the value of any key but `param`. */
static bool is_in_object(struct slice before, struct slice after) {
    before = slice_trim(before);
    if (slice_ends_with(before, "{") || slice_ends_with(before, ","))
        return slice_starts_with(after, ":");
    return slice_take_suffix(&before, ":") && take_quote_off_end(&before) &&
           !slice_ends_with(before, "param");
}

static struct error_word styled(struct slice word, struct slice before, struct slice after) {
    struct slice previous = slice_trim(before);
    bool opens_sentence = previous.size == 0 || strchr(".!?:", previous.data[previous.size - 1]);
    bool is_code = is_in_path(before, after) || memchr(word.data, '_', word.size);
    if (take_quote_off_end(&before) && take_quote_off_start(&after))
        return (struct error_word){word, is_in_object(before, after) ? WORD_DATA : WORD_CODE,
                                   opens_sentence};
    return (struct error_word){word, is_code ? WORD_CODE : WORD_PROSE, opens_sentence};
}

/* The size of the link or model name with which `text` begins, or 0. */
static size_t size_to_leave_out(struct slice text, struct slice model) {
    if (slice_starts_with(text, "http://") || slice_starts_with(text, "https://"))
        return slice_take_until(&text, ' ').size;
    bool is_model = slice_equal(slice_head(text, model.size), model) &&
                    (text.size == model.size || !is_word_char(text.data[model.size]));
    return is_model && !slice_is(model, "model") ? model.size : 0;
}

/* If `key` is a printed object's key for the user's text, such as "content", skips the string value
 * that follows it. */
static void skip_users_text(struct error_word key, struct slice *rest) {
    static const char *const keys[] = {"content",      "text",        "input", "output",
                                       "instructions", "description", NULL};
    if (key.style != WORD_DATA || !slice_is_among(key.text, keys))
        return;
    struct slice value = *rest;
    take_quote_off_start(&value);
    if (!slice_take_prefix(&value, ":") || (value = slice_trim(value)).size == 0 ||
        !strchr("'\"", value.data[0]))
        return;
    size_t end = 1;
    while (end < value.size && value.data[end] != value.data[0])
        end += value.data[end] == '\\' ? 2 : 1;
    *rest = slice_skip(value, end);
}

static void read_message(struct error_text *text, struct slice message, struct slice model) {
    struct slice rest = message;
    for (struct slice word; (word = take_word(&rest)).size;) {
        size_t start = (size_t)(word.data - message.data);
        size_t skipped = size_to_leave_out(slice_skip(message, start), model);
        if (skipped) {
            rest = slice_skip(message, start + skipped);
            continue;
        }
        VEC_PUSH(&text->message, styled(word, slice_head(message, start), rest));
        skip_users_text(*VEC_LAST(&text->message), &rest);
    }
}

/* A rolling hash of the last QUOTATION_WORDS words: each new word shifts the oldest out. */
static uint64_t add_to_run(uint64_t run, struct slice word) {
    enum { BITS = 64 / QUOTATION_WORDS };
    return run << BITS | hash_quick(0, word) >> (64 - BITS);
}

/* Blanks out every run of QUOTATION_WORDS words in the message that also occurs in the request. */
static void leave_out_quotations(struct error_text *text, struct slice request) {
    struct error_word *words = text->message.items;
    size_t count = text->message.count;
    if (count < QUOTATION_WORDS)
        return;
    struct arena arena = {0};
    struct map *runs = NULL; /* maps a run's hash to whether the request contains that run */
    bool **is_quoted = arena_alloc(&arena, count * sizeof *is_quoted); /* indexed by last word */
    uint64_t run = 0;
    /* For each first letter, a bit for each size of word that the message has. Most of the
     * request's words fail this test, and so need no hashing. */
    uint64_t sizes[UINT8_MAX + 1] = {0};
    for (size_t at = 0; at < count; at++) {
        sizes[(uint8_t)words[at].text.data[0]] |= UINT64_C(1) << words[at].text.size % 64;
        run = add_to_run(run, words[at].text);
        is_quoted[at] = map_insert(&runs, &arena, run, S(""), sizeof(bool));
    }
    for (struct slice word; (word = take_word(&request)).size;) {
        bool may_match = sizes[(uint8_t)word.data[0]] >> word.size % 64 & 1;
        run = may_match ? add_to_run(run, word) : 0;
        bool *found = may_match ? map_find(runs, run, S("")) : NULL;
        if (found)
            *found = true;
    }
    for (size_t last = QUOTATION_WORDS - 1; last < count; last++)
        for (size_t back = 0; *is_quoted[last] && back < QUOTATION_WORDS; back++)
            words[last - back].text = S("");
    arena_free(&arena);
}

/* Whether the user has pasted an earlier copy of this error into the prompt. If so, text that the
 * two share is not a quotation. A message opens with the server's own words, so it is enough to
 * look for that opening in the request. */
static bool is_pasted(struct slice message, struct slice request) {
    enum { OPENING_LEN = 32 };
    struct buf opening = {0};
    json_add_escaped(&opening, utf8_head(message, OPENING_LEN));
    bool found = slice_contains(request, buf_text(&opening));
    buf_free(&opening);
    return found;
}

/* Codes are written as content_filter, ContentFilter or content-filter. */
static void read_codes(struct error_text *text, const struct buf *codes) {
    struct slice rest = slice_head(buf_slice(codes), MAX_SEARCHED_LEN);
    while (rest.size) {
        size_t size = 0;
        while (size < rest.size && isupper((unsigned char)rest.data[size]))
            size++;
        if (size > 1 && size < rest.size && islower((unsigned char)rest.data[size]))
            size--; /* the last capital of AIPolicy begins the next word */
        else
            while (size < rest.size && islower((unsigned char)rest.data[size]))
                size++;
        if (size)
            VEC_PUSH(&text->codes, (struct error_word){.text = slice_head(rest, size)});
        rest = slice_skip(rest, MAX(size, 1));
    }
    /* A separator, so that no phrase spans `code` and `type`. */
    VEC_PUSH(&text->codes, (struct error_word){0});
}

struct error_text error_text_read(const struct api_error *error, struct slice request,
                                  struct slice model) {
    struct error_text text = {.param = buf_slice(&error->param)};
    slice_take_prefix(&text.param, "body.");
    read_message(&text, slice_head(buf_slice(&error->message), MAX_SEARCHED_LEN), model);
    request = slice_head(request, MAX_REQUEST_LEN);
    if (!is_pasted(buf_slice(&error->message), request))
        leave_out_quotations(&text, request);
    read_codes(&text, &error->code);
    read_codes(&text, &error->type);
    return text;
}

void error_text_free(struct error_text *text) {
    alloc_free(text->message.items);
    alloc_free(text->codes.items);
}

static bool begins_with(const struct error_word *words, size_t count, struct slice phrase) {
    if (phrase.size == 0)
        return true;
    struct slice wanted = slice_take_until(&phrase, ' ');
    for (size_t gap = 0; slice_is(wanted, "*") && gap <= MIN(count, MAX_GAP_WORDS); gap++)
        if (begins_with(words + gap, count - gap, phrase))
            return true;
    return count && words->text.size == wanted.size &&
           strncasecmp(words->text.data, wanted.data, wanted.size) == 0 &&
           begins_with(words + 1, count - 1, phrase);
}

static bool has_phrase(const struct error_word *words, size_t count, const char *phrase) {
    for (size_t at = 0; at < count; at++)
        if ((words[at].style == WORD_PROSE || strchr(phrase, ' ')) &&
            begins_with(words + at, count - at, slice_of(phrase)))
            return true;
    return false;
}

bool error_says(const struct error_text *text, const char *phrase) {
    return has_phrase(text->message.items, text->message.count, phrase);
}

bool error_has_code(const struct error_text *text, const char *phrase) {
    return has_phrase(text->codes.items, text->codes.count, phrase);
}

static bool is_same_name(struct slice word, struct slice name) {
    size_t at = 0;
    for (size_t matched = 0; matched < name.size; matched++) {
        if (at < word.size &&
            tolower((unsigned char)word.data[at]) == tolower((unsigned char)name.data[matched]))
            at++;
        else if (name.data[matched] != '_')
            return false;
    }
    return at && at == word.size;
}

const struct error_word *error_find_name(const struct error_text *text, struct slice name) {
    const struct error_word *found = NULL;
    VEC_EACH(word, &text->message)
        if (word->style != WORD_DATA && is_same_name(word->text, name) &&
            (!found || word->style == WORD_CODE))
            found = word;
    return found;
}
