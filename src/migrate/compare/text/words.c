#include "migrate/compare/text/words.h"

#include <ctype.h>

#include "base/utf8.h"
#include "base/vec.h"

enum { NO_SCRIPT = SCRIPT_COUNT, MINUS_SIGN = 0x2212 };

/* Each row holds for the characters from its own up to the next row's. */
static const struct {
    uint32_t first;
    unsigned script;
} BLOCKS[] = {
    {0x80, NO_SCRIPT},        {0xc0, SCRIPT_LATIN},     {0xd7, NO_SCRIPT},
    {0xd8, SCRIPT_LATIN},     {0xf7, NO_SCRIPT},        {0xf8, SCRIPT_LATIN},
    {0x370, SCRIPT_GREEK},    {0x400, SCRIPT_CYRILLIC}, {0x530, SCRIPT_OTHER},
    {0x590, SCRIPT_HEBREW},   {0x600, NO_SCRIPT},       {0x620, SCRIPT_ARABIC},
    {0x66a, NO_SCRIPT},       {0x66e, SCRIPT_ARABIC},   {0x780, SCRIPT_OTHER},
    {0x964, NO_SCRIPT},       {0x966, SCRIPT_OTHER},    {0xe00, SCRIPT_THAI},
    {0x10a0, SCRIPT_OTHER},   {0x1780, SCRIPT_THAI},    {0x1800, SCRIPT_OTHER},
    {0x1e00, SCRIPT_LATIN},   {0x1f00, SCRIPT_GREEK},   {0x2000, NO_SCRIPT},
    {0x2070, SCRIPT_SYMBOL},  {0x3000, NO_SCRIPT},      {0x3005, SCRIPT_HAN},
    {0x3008, NO_SCRIPT},      {0x3040, SCRIPT_KANA},    {0x30fb, NO_SCRIPT},
    {0x30fc, SCRIPT_KANA},    {0x3100, SCRIPT_HAN},     {0xac00, SCRIPT_HANGUL},
    {0xd800, NO_SCRIPT},      {0xf900, SCRIPT_HAN},     {0xfb00, SCRIPT_OTHER},
    {0xfe00, NO_SCRIPT},      {0xff66, SCRIPT_KANA},    {0xffa0, NO_SCRIPT},
    {0x10000, SCRIPT_SYMBOL}, {0x20000, SCRIPT_HAN},    {0xe0000, NO_SCRIPT},
};

static unsigned script_of(uint32_t code) {
    if (code < 0x80)
        return isdigit((int)code) ? SCRIPT_DIGITS : isalpha((int)code) ? SCRIPT_LATIN : NO_SCRIPT;
    size_t at = COUNT_OF(BLOCKS) - 1;
    while (BLOCKS[at].first > code)
        at--;
    return BLOCKS[at].script;
}

static bool is_within(uint32_t code, uint32_t first, uint32_t last) {
    return code >= first && code <= last;
}

/* towlower() would need a locale, which the container image does not have. */
static uint32_t lower_case(uint32_t code) {
    if (code < 0x80)
        return (uint32_t)tolower((int)code);
    if ((is_within(code, 0xc0, 0xde) && code != 0xd7) || is_within(code, 0x391, 0x3ab) ||
        is_within(code, 0x410, 0x42f))
        return code + 0x20;
    if (is_within(code, 0x400, 0x40f))
        return code + 0x50;
    if (code == 0x130) /* the Turkish dotted I */
        return 'i';
    if (is_within(code, 0x139, 0x148) || is_within(code, 0x179, 0x17e))
        return code + (code & 1);
    if (is_within(code, 0x100, 0x177) || is_within(code, 0x218, 0x21b) ||
        is_within(code, 0x1e00, 0x1eff))
        return code | 1;
    return code;
}

static uint32_t take_as_written(struct slice *text) {
    static const uint32_t ZEROS[] = {0x660, 0x6f0, 0x966, 0x9e6, 0xe50};
    uint32_t code = text->size ? (unsigned char)text->data[0] : 0;
    size_t size = code < 0x80 ? 1 : utf8_char_size(*text);
    if (size > 1)
        code &= 0x7fU >> size;
    for (size_t at = 1; at < size; at++)
        code = code << 6 | ((unsigned char)text->data[at] & 0x3fU);
    *text = slice_skip(*text, MAX(size, 1));
    if (size < 2)
        return size ? code : ' ';
    for (size_t at = 0; at < COUNT_OF(ZEROS); at++)
        if (is_within(code, ZEROS[at], ZEROS[at] + 9))
            return '0' + code - ZEROS[at];
    if (is_within(code, 0xff01, 0xff5e)) /* full-width ASCII */
        return code - 0xfee0;
    return code == MINUS_SIGN ? '-' : code;
}

uint32_t take_character(struct slice *text) {
    return lower_case(take_as_written(text));
}

static enum pause pause_at(uint32_t code) {
    switch (code) {
    case ',':
    case 0x60c:
        return PAUSE_COMMA;
    case ';':
    case 0x3001:
        return PAUSE_LIST_COMMA;
    case ':':
    case '(':
    case ')':
    case '|':
    case 0x2013:
    case 0x2014:
        return PAUSE_CLAUSE;
    case '.':
    case '!':
    case '?':
    case '\n':
    case 0x61f:
    case 0x964:
    case 0x2026:
    case 0x3002:
        return PAUSE_SENTENCE;
    default:
        return PAUSE_NONE;
    }
}

static bool is_opening_mark(uint32_t code) {
    return code == '"' || code == 0xa1 || code == 0xab || code == 0xbf || code == 0x201c ||
           code == 0x201e;
}

static bool starts_with_digit(struct slice text) {
    return script_of(take_as_written(&text)) == SCRIPT_DIGITS;
}

/* Moves `rest` past the characters that continue the word. */
static void finish_word(struct word *word, struct slice *rest) {
    while (!is_unspaced(word) && rest->size) {
        struct slice after = *rest;
        uint32_t code = take_character(&after);
        bool is_in_number = word->script == SCRIPT_DIGITS && after.data == rest->data + 1 &&
                            (code == '.' || code == ',') && starts_with_digit(after);
        if (script_of(code) != word->script && !is_in_number)
            return;
        word->hash = hash_then(word->hash, code);
        word->text.size += rest->size - after.size;
        *rest = after;
    }
}

struct words words_of(struct arena *arena, struct slice text, size_t limit) {
    VEC(struct word) words = {0};
    bool may_open_sentence = true;
    for (uint32_t code = ' '; text.size && words.count < limit;) {
        struct slice start = text;
        bool follows_space = code == ' ' || code == '(' || code > 0x3000;
        code = take_as_written(&text);
        bool is_sign = code == '-' && follows_space && starts_with_digit(text);
        unsigned script = is_sign ? SCRIPT_DIGITS : script_of(code);
        if (script == NO_SCRIPT) {
            enum pause pause = pause_at(code);
            if (code == ' ' && words.count && VEC_LAST(&words)->script == SCRIPT_THAI)
                pause = PAUSE_COMMA; /* Thai has no other punctuation */
            if (words.count)
                VEC_LAST(&words)->pause = MAX(VEC_LAST(&words)->pause, pause);
            may_open_sentence |=
                pause >= PAUSE_CLAUSE || is_opening_mark(code) || (code == '-' && follows_space);
            continue;
        }
        struct word word = {.text = slice_head(start, start.size - text.size),
                            .hash = hash_then(0, lower_case(code)),
                            .script = script,
                            .is_capitalised = lower_case(code) != code,
                            .may_open_sentence = may_open_sentence};
        finish_word(&word, &text);
        VEC_PUSH(&words, word);
        may_open_sentence = script == SCRIPT_SYMBOL;
    }
    struct words kept = {arena_alloc(arena, words.count * sizeof *words.items), words.count};
    if (words.items)
        memcpy(kept.items, words.items, words.count * sizeof *words.items);
    alloc_free(words.items);
    return kept;
}
