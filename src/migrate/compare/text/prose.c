#include "migrate/compare/text/prose.h"

#include "base/hash.h"
#include "base/vec.h"
#include "migrate/compare/text/figure.h"

enum {
    MIN_TELLING_SIZE = 5, /* bytes; a shorter word is too common to say what was negated */
    NEGATION_REACH = 2,   /* words */
    MAX_ITEM_LEN = 6,     /* words, in a list within a sentence */
    MAX_LEAD_IN_LEN = 3,
    MAX_ITEMS = 32,
    MIN_HITS_TO_BE_SURE = 8, /* common words of a language */
    MIN_HITS_TO_SUSPECT = 2,
    MIN_COMMON_WORDS = 3, /* different ones, since any may be in other languages too */
    MIN_WORDS_FOR_SCRIPT = 12,
};

/* The first part of the key of a term that is not plain words. */
enum tag {
    TAG_NEGATIONS = 1, /* the text has at least so many */
    TAG_CONTEXT,
    TAG_NEGATED,
    TAG_AFFIRMED,
    TAG_IN_NEGATED_CLAUSE,
    TAG_UNIT,
    TAG_HAS_UNIT,
    TAG_BEFORE_FIGURE,
    TAG_ANSWER,
    TAG_ITEMS,   /* the text has at least so many lines that are items */
    TAG_IN_LIST, /* a word is in a list of exactly so many items */
    TAG_FORMAT,
    TAG_LANGUAGE,
    TAG_SCRIPT,
};

struct reader {
    struct slice text;
    const struct asides *asides;
    struct words words;
    size_t language;
    unsigned *roles; /* for each word, those of the phrase that it is in */
    size_t negations;
    VEC(struct term) terms;
};

const char *term_kind_name(enum term_kind kind) {
    static const char *const names[TERM_KIND_COUNT] = {
        [TERM_PAIR] = "words",    [TERM_ITEM] = "list item",      [TERM_NAME] = "name",
        [TERM_FIGURE] = "figure", [TERM_UNIT] = "unit or figure", [TERM_NEGATION] = "negation",
        [TERM_ANSWER] = "answer", [TERM_FORMAT] = "format",       [TERM_LANGUAGE] = "language"};
    return names[kind] ? names[kind] : "word";
}

static uint64_t tagged(enum tag tag, uint64_t value) {
    return hash_then(hash_then(0, tag), value);
}

static void add(struct reader *reader, enum term_kind kind, uint64_t key, struct slice text,
                uint64_t opposite) {
    VEC_PUSH(&reader->terms, (struct term){key, opposite, text, .kind = kind});
}

/* False past either end of the text; an index before its start wraps round to a huge one. */
static bool plays(const struct reader *reader, size_t at, enum role role) {
    return at < reader->words.count && reader->roles[at] >> role & 1;
}

/* The word at `at` or, in a script without spaces, the two characters there. */
static struct term unit_at(const struct reader *reader, size_t at) {
    const struct word *word = &reader->words.items[at];
    if (!is_unspaced(word) || word->pause || at + 1 == reader->words.count)
        return (struct term){.key = word->hash, .text = word->text};
    return (struct term){.key = hash_then(word->hash, word[1].hash),
                         .text = words_span(word, word + 1)};
}

/* "Ineligible", "unavailable", "impossible", and their cousins in the Romance languages. */
static bool has_negative_prefix(struct slice word) {
    static const char *const prefixes[] = {"un", "in", "im", "ir", "Un", "In", "Im", "Ir", NULL};
    static const char *const lookalikes[] = {"der", "ter", "sta", NULL}; /* "understandable" */
    bool has_prefix = slice_is_among(slice_head(word, 2), prefixes);
    word = slice_skip(word, 2);
    has_prefix &= !slice_is_among(slice_head(word, 3), lookalikes);
    return has_prefix && word.size >= 6 &&
           (slice_ends_with(word, "ble") || slice_ends_with(word, "bles") ||
            slice_ends_with(word, "bile") || slice_ends_with(word, "vel"));
}

/* Whether a "yes" or a "no" is an answer by itself, and not as in "no fee". */
static bool stands_alone(const struct reader *reader, size_t at, size_t length) {
    const struct word *last = &reader->words.items[at + length - 1];
    bool is_last = at + length == reader->words.count;
    bool opens = reader->words.items[at].may_open_sentence;
    bool precedes_dash = !is_last && last[1].may_open_sentence;
    return (last->pause || is_last || precedes_dash) && (opens || !is_unspaced(last));
}

static bool is_answer(struct phrase phrase) {
    return has_role(phrase, ROLE_YES) || has_role(phrase, ROLE_NO);
}

/* A text of a few words may not show its language, so any language's "yes" and "no" count. */
static struct phrase phrase_at(const struct reader *reader, size_t at) {
    struct phrase phrase = language_phrase_at(reader->language, reader->words, at);
    for (size_t other = 0; !at && !is_answer(phrase) && other < LANGUAGE_COUNT; other++) {
        struct phrase answer = language_phrase_at(other, reader->words, at);
        if (is_answer(answer) && answer.length >= phrase.length &&
            stands_alone(reader, at, answer.length))
            phrase = answer;
    }
    if (!phrase.length && has_negative_prefix(reader->words.items[at].text))
        return (struct phrase){.length = 1, .roles = 1U << ROLE_NEGATION};
    return phrase;
}

/* Adds the negation, and returns false if it is a known aside. */
static bool read_negation(struct reader *reader, size_t at, size_t length) {
    const struct word *first = &reader->words.items[at];
    const struct word *last = first + length - 1;
    size_t reach = is_unspaced(first) ? 2 * NEGATION_REACH : NEGATION_REACH;
    const struct word *start = first;
    const struct word *end = last;
    if (LANGUAGES[reader->language].negates_afterwards || last->pause) {
        while (start > reader->words.items && start + reach > first && !start[-1].pause)
            start--;
    } else {
        while (end + 1 < reader->words.items + reader->words.count && end < last + reach &&
               !end->pause)
            end++;
    }
    uint64_t context = tagged(TAG_CONTEXT, 0);
    for (; start <= end; start++)
        context = hash_then(context, start->hash);
    add(reader, TERM_NEGATION_IN_CONTEXT, context, S(""), 0);
    if (reader->asides && asides_include(reader->asides, context))
        return false;
    add(reader, TERM_NEGATION, tagged(TAG_NEGATIONS, ++reader->negations), words_span(first, last),
        0);
    return true;
}

static void read_phrases(struct reader *reader) {
    for (size_t at = 0; at < reader->words.count;) {
        struct phrase phrase = phrase_at(reader, at);
        size_t length = MAX(phrase.length, 1);
        const struct word *word = &reader->words.items[at];
        struct slice text = words_span(word, word + length - 1);
        bool is_yes = has_role(phrase, ROLE_YES);
        if (is_answer(phrase) && stands_alone(reader, at, length)) {
            add(reader, TERM_ANSWER, tagged(TAG_ANSWER, is_yes), text, tagged(TAG_ANSWER, !is_yes));
            phrase.roles = 1U << ROLE_IDIOM;
        } else if (has_role(phrase, ROLE_NEGATION) && !read_negation(reader, at, length)) {
            phrase.roles = 1U << ROLE_IDIOM;
        }
        while (length--)
            reader->roles[at++] = phrase.roles;
    }
}

/* Adds what each negation in a clause applies to or, if it has none, that its words are affirmed.
 */
static void read_clause(struct reader *reader, size_t first, size_t end) {
    bool looks_back = LANGUAGES[reader->language].negates_afterwards;
    bool has_negation = false;
    bool has_idiom = false;
    for (size_t at = first; at < end; at++) {
        has_negation |= plays(reader, at, ROLE_NEGATION);
        has_idiom |= plays(reader, at, ROLE_IDIOM);
    }
    for (size_t at = first; at < end; at++) {
        struct term unit = unit_at(reader, at);
        /* Kana mostly spell endings, which belong to a negation as much as to what it negates. */
        bool is_ending =
            reader->words.items[at].script == SCRIPT_KANA ||
            (unit.key != reader->words.items[at].hash && plays(reader, at + 1, ROLE_NEGATION));
        if (unit.text.size < MIN_TELLING_SIZE || reader->roles[at] || is_ending)
            continue;
        if (!has_negation && !has_idiom)
            add(reader, TERM_HINT, tagged(TAG_AFFIRMED, unit.key), unit.text, 0);
        if (has_negation)
            add(reader, TERM_PAIR, tagged(TAG_IN_NEGATED_CLAUSE, unit.key), unit.text, 0);
        size_t reach = looks_back && is_unspaced(&reader->words.items[at]) ? 3 * NEGATION_REACH
                                                                           : NEGATION_REACH;
        for (size_t step = 1; has_negation && step <= reach; step++) {
            size_t near = looks_back ? at + step : at - step;
            if (near >= first && near < end && plays(reader, near, ROLE_NEGATION))
                add(reader, TERM_NEGATION, tagged(TAG_NEGATED, unit.key), unit.text,
                    tagged(TAG_AFFIRMED, unit.key));
        }
    }
}

static bool is_proper(const struct reader *reader, size_t at) {
    const struct word *word = &reader->words.items[at];
    return word->is_capitalised && !word->may_open_sentence && word->text.size > 1 &&
           !reader->roles[at];
}

static enum term_kind kind_of_word(const struct reader *reader, size_t at) {
    const struct word *word = &reader->words.items[at];
    if (reader->roles[at] || word->script == SCRIPT_SYMBOL)
        return TERM_WORD;
    if (word->script >= SCRIPT_HEBREW)
        return word->script != SCRIPT_KANA && !word->pause && plays(reader, at + 1, ROLE_TITLE) &&
                       !plays(reader, at - 1, ROLE_COMMON)
                   ? TERM_NAME
                   : TERM_POSSIBLE_NAME;
    if (!word->is_capitalised)
        return TERM_WORD;
    bool is_name = is_proper(reader, at);
    if (is_name && LANGUAGES[reader->language]
                       .capitalises_nouns) /* only after a first name, unlike "3 Tage Zeit" */
        is_name = is_proper(reader, at - 1) && !word[-1].pause &&
                  word[-2].script != SCRIPT_DIGITS && !plays(reader, at - 2, ROLE_NUMBER);
    return is_name || plays(reader, at - 1, ROLE_TITLE) ? TERM_NAME : TERM_POSSIBLE_NAME;
}

/* Ties a figure to its unit, and to the word before the one before it, which often says whose it
 * is. */
static void read_around_figure(struct reader *reader, size_t at, struct figure figure) {
    const struct word *word = &reader->words.items[at];
    struct slice text = words_span(word, word + figure.length - 1);
    int unit = unit_of_figure(reader->language, reader->words, at, at + figure.length);
    if (unit >= 0 && !figure.is_doubtful) {
        add(reader, TERM_HINT, tagged(TAG_HAS_UNIT, figure.hash), text, 0);
        add(reader, TERM_UNIT, hash_then(tagged(TAG_UNIT, figure.hash), (uint64_t)unit), text,
            tagged(TAG_HAS_UNIT, figure.hash));
    }
    if (at >= 2 && !word[-2].pause && !word[-1].pause)
        add(reader, TERM_PAIR, hash_then(tagged(TAG_BEFORE_FIGURE, word[-2].hash), figure.hash),
            words_span(word - 2, word), 0);
}

/* Adds the words, the figures and each pair of neighbours. Returns the text's fingerprint. */
static uint64_t read_words(struct reader *reader) {
    uint64_t fingerprint = 0;
    struct slice unhashed = reader->text;
    struct term previous = {0};
    for (size_t at = 0; at < reader->words.count;) {
        const struct word *word = &reader->words.items[at];
        bool is_no_figure =
            plays(reader, at, ROLE_IDIOM) ||
            (word->script == SCRIPT_DIGITS && is_item_number(reader->text, word->text));
        struct figure figure =
            is_no_figure ? (struct figure){0} : figure_at(reader->language, reader->words, at);
        const struct word *last = word + MAX(figure.length, 1) - 1;
        struct term term = {word->hash,
                            0,
                            words_span(word, last),
                            kind_of_word(reader, at),
                            word->is_capitalised,
                            is_unspaced(word)};
        if (figure.length) {
            read_around_figure(reader, at, figure);
            term.key = figure.hash;
            term.kind = figure.is_doubtful ? TERM_WORD : TERM_FIGURE;
            size_t before = (size_t)(word->text.data - unhashed.data);
            fingerprint =
                hash_then(hash_quick(fingerprint, slice_head(unhashed, before)), term.key);
            unhashed = slice_skip(unhashed, before + term.text.size);
        }
        VEC_PUSH(&reader->terms, term);
        if (previous.key) {
            previous.text.size = (size_t)(term.text.data - previous.text.data) + term.text.size;
            add(reader, TERM_PAIR, hash_then(previous.key, term.key), previous.text, 0);
        }
        previous = last->pause ? (struct term){0} : term;
        at += MAX(figure.length, 1);
    }
    return hash_quick(fingerprint, unhashed);
}

/* A list within a sentence, as the words of each item. */
struct list {
    struct item {
        size_t first;
        size_t end;
    } items[MAX_ITEMS];
    size_t count;
};

static struct term longest_unit(const struct reader *reader, struct item item) {
    struct term longest = {0};
    for (size_t at = item.first; at < item.end; at++)
        if (unit_at(reader, at).text.size > longest.text.size)
            longest = unit_at(reader, at);
    return longest;
}

/* An item is gone from another text if that lacks its word, and has its neighbour in a list that is
 * shorter by one. Where the first item starts and the last ends is not marked, so only the words
 * nearest to the rest of the list stand for them. */
static void add_list(struct reader *reader, struct list *list, bool is_certain) {
    struct item *first = &list->items[0];
    struct item *last = &list->items[list->count - 1];
    size_t width = 1 + is_unspaced(&reader->words.items[first->end - 1]);
    /* In "Until then, avoid A, B and C", the first part is no item. */
    bool has_lead_in = list->count > 3 &&
                       first[1].end - first[1].first > first[2].end - first[2].first &&
                       first->end - first->first <= MAX_LEAD_IN_LEN;
    first->first = first->end - MIN(first->end - first->first, width * MAX_ITEM_LEN);
    last->end = MIN(last->end, last->first + width * MAX_ITEM_LEN);
    for (struct item *item = first; item <= last; item++)
        for (size_t at = item->first; at < item->end; at++)
            add(reader, TERM_HINT,
                hash_then(tagged(TAG_IN_LIST, list->count), unit_at(reader, at).key), S(""), 0);
    first->first = first->end - MIN(first->end - first->first, width);
    last->end = MIN(last->end, last->first + 2);
    for (struct item *item = first + has_lead_in; is_certain && list->count > 2 && item <= last;
         item++) {
        struct term unit = longest_unit(reader, *item);
        struct term neighbour = longest_unit(reader, item == first ? item[1] : item[-1]);
        add(reader, TERM_ITEM, unit.key, unit.text,
            hash_then(tagged(TAG_IN_LIST, list->count - 1), neighbour.key));
    }
}

static bool follows_colon(const struct reader *reader, struct item item) {
    return item.first && reader->words.items[item.first - 1].pause == PAUSE_CLAUSE;
}

/* Finds "A, B and C", "A、B、C" and ": A, B, C". Every item but the first and the last must be
 * short. */
static void read_lists(struct reader *reader) {
    struct list list = {0};
    bool is_list = false; /* it has had a conjunction or a list comma */
    for (size_t at = 0, first = 0; at < reader->words.count; at++) {
        const struct word *word = &reader->words.items[at];
        if (plays(reader, at, ROLE_CONJUNCTION)) {
            is_list = list.count > 0;
            first = at + 1;
            continue;
        }
        bool is_end = word->pause >= PAUSE_CLAUSE || at + 1 == reader->words.count;
        if (!is_end && !word->pause && !plays(reader, at + 1, ROLE_CONJUNCTION))
            continue;
        struct item item = {first, at + 1};
        bool is_long = item.end - item.first > (size_t)MAX_ITEM_LEN << is_unspaced(word);
        bool is_last = is_end || is_long || list.count + 1 == MAX_ITEMS ||
                       (is_list && word->pause == PAUSE_COMMA);
        bool is_phrase = plays(reader, at, ROLE_COMMON); /* no item ends in "to", or in "は" */
        if (is_phrase && !is_last) {
            list.count = 0;
            is_list = false;
            first = at + 1;
            continue;
        }
        list.items[list.count++] = item;
        if (is_last && list.count > 1 &&
            (is_list || list.count > 2 || follows_colon(reader, list.items[0])))
            add_list(reader, &list,
                     is_list || list.count > 3 || follows_colon(reader, list.items[0]));
        if (is_last) {
            list = (struct list){.items = {item}, .count = !is_end};
            is_list = false;
        }
        is_list |= word->pause == PAUSE_LIST_COMMA;
        first = at + 1;
    }
}

static unsigned read_layout(struct reader *reader) {
    struct layout layout = layout_of(reader->text);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (layout.formats >> format & 1)
            add(reader, TERM_FORMAT, tagged(TAG_FORMAT, format), slice_of(format_name(format)), 0);
    for (size_t items = 1; items <= MIN(layout.items, reader->words.count); items++)
        add(reader, TERM_ITEM, tagged(TAG_ITEMS, items), S(""), 0);
    return layout.formats;
}

/* A language or a script is a fact only where it clearly prevails, and is absent only where there
 * is hardly a trace of it. */
static void read_language(struct reader *reader) {
    size_t hits[LANGUAGE_COUNT];
    size_t scripts[SCRIPT_COUNT] = {0};
    reader->language = language_identify(reader->words, hits);
    for (size_t at = 0; at < LANGUAGE_COUNT; at++) {
        bool prevails = at == reader->language && hits[at] >= MIN_HITS_TO_BE_SURE;
        if (prevails || hits[at] >= MAX(MIN_HITS_TO_SUSPECT, hits[reader->language] / 2))
            add(reader, prevails ? TERM_LANGUAGE : TERM_HINT, tagged(TAG_LANGUAGE, at),
                slice_of(LANGUAGES[at].name), 0);
    }
    for (size_t at = 0; at < reader->words.count; at++)
        scripts[reader->words.items[at].script]++;
    for (enum script script = SCRIPT_LATIN; script < SCRIPT_SYMBOL; script++) {
        bool prevails = scripts[script] >= MAX(MIN_WORDS_FOR_SCRIPT, reader->words.count / 2);
        if (scripts[script] * 10 > reader->words.count)
            add(reader, prevails ? TERM_LANGUAGE : TERM_HINT, tagged(TAG_SCRIPT, script),
                S("script"), 0);
    }
}

static bool has_known_language(const struct reader *reader) {
    uint64_t seen[MIN_COMMON_WORDS] = {0};
    size_t count = 0;
    for (size_t at = 0; at < reader->words.count && count < MIN_COMMON_WORDS; at++) {
        size_t place = 0;
        seen[count] = reader->words.items[at].hash;
        while (seen[place] != seen[count])
            place++;
        count += place == count && plays(reader, at, ROLE_COMMON);
    }
    return count == MIN_COMMON_WORDS;
}

static int by_key(const void *a, const void *b) {
    uint64_t left = ((const struct term *)a)->key;
    uint64_t right = ((const struct term *)b)->key;
    return (left > right) - (left < right);
}

static void keep_terms(struct prose *prose, struct arena *arena, struct reader *reader) {
    if (!reader->terms.items)
        return;
    qsort(reader->terms.items, reader->terms.count, sizeof(struct term), by_key);
    prose->terms = arena_alloc(arena, reader->terms.count * sizeof(struct term));
    VEC_EACH(term, &reader->terms) {
        if (!prose->count || prose->terms[prose->count - 1].key != term->key)
            prose->terms[prose->count++] = *term;
        else if (term->kind > prose->terms[prose->count - 1].kind)
            prose->terms[prose->count - 1] = *term;
    }
}

struct prose prose_of(struct arena *arena, struct slice text, const struct asides *asides) {
    struct arena scratch = {0};
    struct reader reader = {
        .text = text, .asides = asides, .words = words_of(&scratch, text, MAX_PROSE_WORDS)};
    struct prose prose = {0};
    reader.roles = arena_alloc(&scratch, reader.words.count * sizeof *reader.roles);
    read_language(&reader);
    read_phrases(&reader);
    prose.fingerprint = read_words(&reader);
    for (size_t at = 0, first = 0; at < reader.words.count; at++) {
        prose.length += !is_unspaced(&reader.words.items[at]) || at % 2 == 0;
        if (reader.words.items[at].pause || at + 1 == reader.words.count) {
            read_clause(&reader, first, at + 1);
            first = at + 1;
        }
    }
    prose.capitalises_nouns = LANGUAGES[reader.language].capitalises_nouns;
    prose.negations = reader.negations;
    prose.has_known_language = has_known_language(&reader);
    read_lists(&reader);
    prose.formats = read_layout(&reader);
    keep_terms(&prose, arena, &reader);
    alloc_free(reader.terms.items);
    arena_free(&scratch);
    return prose;
}

const struct term *prose_find(const struct prose *prose, uint64_t key) {
    if (!prose->count)
        return NULL;
    return bsearch(&(struct term){.key = key}, prose->terms, prose->count, sizeof(struct term),
                   by_key);
}

static bool is_word(const struct term *term) {
    return term->kind >= TERM_WORD && term->kind <= TERM_FIGURE;
}

double prose_distance(const struct prose *a, const struct prose *b) {
    size_t shared = 0;
    size_t words = 0;
    for (size_t left = 0, right = 0; left < a->count || right < b->count;) {
        int order = left == a->count    ? 1
                    : right == b->count ? -1
                                        : by_key(&a->terms[left], &b->terms[right]);
        size_t having = (size_t)(order <= 0 && is_word(&a->terms[left])) +
                        (size_t)(order >= 0 && is_word(&b->terms[right]));
        words += having;
        shared += having == 2 ? 2 : 0;
        left += order <= 0;
        right += order >= 0;
    }
    return shared ? 1 - (double)shared / (double)words : 1;
}
