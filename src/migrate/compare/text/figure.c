#include "migrate/compare/text/figure.h"

#include <math.h>

#include "base/alloc.h"

enum {
    MAX_EXACT_DIGITS = 15,
    GROUP = 3,
    MAX_JOINED_LEN = 48,
    UNIT_REACH = 2 /* words, as in "5 working days" */
};

/* A number as it is put together from its parts, left to right. */
struct sum {
    double thousands; /* the parts that a word such as "thousand" has closed */
    double hundreds;
    double units;
};

static double total(struct sum sum) {
    return sum.thousands + sum.hundreds + sum.units;
}

/* Returns false if the part cannot continue the number, as in "two three". */
static bool add_part(struct sum *sum, double part, bool tens_multiply) {
    if (part >= 1000) {
        if (sum->thousands < part) /* "two thousand million" */
            sum->thousands = fmax(total(*sum), 1) * part;
        else
            sum->thousands += fmax(sum->hundreds + sum->units, 1) * part;
        sum->hundreds = sum->units = 0;
    } else if (part == 100 || (part == 10 && tens_multiply)) {
        sum->hundreds += (sum->units > 0 ? sum->units : 1) * part;
        sum->units = 0;
    } else if (sum->units == 0 || (fmod(sum->units, 10) == 0 && part < fmin(sum->units, 20))) {
        sum->units += part;
    } else {
        return false;
    }
    return true;
}

/* A last point or comma is the decimal mark, unless it sets off a group of three digits. Returns
 * false for what is no plain number, such as a version or a long id. */
static bool read_digits(struct slice text, double *value) {
    double digits = 0;
    double sign = 1;
    size_t count = 0;
    size_t marks = 0;
    size_t since_mark = 0;
    uint32_t last_mark = 0;
    bool is_decimal = false;
    while (text.size) {
        uint32_t code = take_character(&text);
        if (code == '-') {
            sign = -1;
        } else if (code == '.' || code == ',') {
            if (marks++ && since_mark != GROUP)
                return false;
            is_decimal = last_mark ? code != last_mark : digits == 0;
            last_mark = code;
            since_mark = 0;
        } else {
            digits = digits * 10 + (code - '0');
            count++;
            since_mark++;
        }
    }
    is_decimal |= marks && since_mark != GROUP;
    *value = sign * digits / pow(10, is_decimal ? (double)since_mark : 0);
    return count <= MAX_EXACT_DIGITS;
}

/* Reads a word that is made wholly of number words and conjunctions. */
static bool read_joined(size_t language, struct slice text, double *value) {
    struct sum sum = {0};
    size_t numbers = 0;
    while (text.size) {
        struct phrase longest = {0};
        uint64_t hash = 0;
        for (struct slice rest = text; rest.size;) {
            struct phrase part =
                language_word(language, hash = hash_then(hash, take_character(&rest)));
            if (has_role(part, ROLE_NUMBER) || (numbers && has_role(part, ROLE_CONJUNCTION))) {
                longest = part;
                longest.length = text.size - rest.size;
            }
        }
        text = slice_skip(text, longest.length);
        if (!longest.length || (!text.size && !has_role(longest, ROLE_NUMBER)))
            return false;
        if (has_role(longest, ROLE_NUMBER) && !add_part(&sum, longest.value, false))
            sum.units += longest.value; /* here the units may come before the tens */
        numbers += has_role(longest, ROLE_NUMBER);
    }
    *value = total(sum);
    return numbers > 1;
}

/* Adds the number words from `at` on, and returns where they end. */
static size_t add_words(struct sum *sum, size_t language, struct words words, size_t at,
                        double smallest) {
    size_t end = at;
    while (at < words.count) {
        struct phrase phrase = language_phrase_at(language, words, at);
        bool is_number = has_role(phrase, ROLE_NUMBER);
        bool may_join = has_role(phrase, ROLE_CONJUNCTION) && at == end && total(*sum) >= 20;
        if (is_number ? phrase.value < smallest ||
                            !add_part(sum, phrase.value, is_unspaced(&words.items[at]))
                      : !may_join)
            break;
        at += phrase.length;
        end = is_number ? at : end;
        if (words.items[at - 1].pause)
            break;
    }
    return end;
}

static uint64_t hash_of(double value) {
    uint64_t bits;
    value += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &value, sizeof bits);
    return hash_then(hash_then(0, '#'), bits ^ bits >> 32);
}

int unit_of_figure(size_t language, struct words words, size_t first, size_t end) {
    const struct word *figure = &words.items[first];
    if (first && figure->text.data[-1] == '$')
        return UNIT_DOLLAR;
    struct phrase before =
        first ? language_phrase_at(language, words, first - 1) : (struct phrase){0};
    if (has_role(before, ROLE_UNIT) && figure[-1].script == SCRIPT_SYMBOL)
        return (int)before.value;
    for (size_t at = end; at < MIN(end + UNIT_REACH, words.count) && !words.items[at - 1].pause;
         at++) {
        struct phrase after = language_phrase_at(language, words, at);
        if (has_role(after, ROLE_UNIT))
            return (int)after.value;
        if (after.length || words.items[at].script == SCRIPT_DIGITS)
            break;
    }
    return -1;
}

struct figure figure_at(size_t language, struct words words, size_t at) {
    const struct word *word = &words.items[at];
    struct sum sum = {0};
    if (word->script == SCRIPT_DIGITS) {
        if (!read_digits(word->text, &sum.units))
            return (struct figure){.length = 1, .hash = word->hash};
        size_t end = word->pause ? at + 1 : add_words(&sum, language, words, at + 1, 100);
        return (struct figure){.length = end - at, .hash = hash_of(total(sum))};
    }
    size_t end = add_words(&sum, language, words, at, 0);
    if (end == at && LANGUAGES[language].joins_numbers && word->text.size <= MAX_JOINED_LEN)
        end += read_joined(language, word->text, &sum.units);
    if (end == at)
        return (struct figure){0};
    bool lacks_counter =
        is_unspaced(word) && !has_role(language_phrase_at(language, words, end), ROLE_COUNTER);
    return (struct figure){end - at, hash_of(total(sum)), total(sum) <= 1 || lacks_counter};
}
