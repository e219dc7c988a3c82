#include "migrate/compare/text/prose.h"

#include <ctype.h>
#include <pthread.h>

#include "base/vec.h"
#include "migrate/compare/text/regex.h"

enum { MAX_TERMS = 40000 }; /* for one text, counting pairs and repeats */

#define UNSPACED "[\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Hangul}\\p{Thai}\\p{Lao}\\p{Khmer}]"
#define LETTERS "(?:(?!" UNSPACED ")[\\p{L}\\p{M}])"

/* The groups of the pattern below. */
enum token { TOKEN_CAPITALISED = 1, TOKEN_WORD, TOKEN_CHARACTER, TOKEN_NUMBER, TOKEN_SYMBOL };

static struct regex *tokens;

static void compile_tokens(void) {
    tokens = regex_built_in("(\\p{Lu}" LETTERS "*+)|(" LETTERS "++)|([\\p{L}\\p{M}])|"
                            "(\\d++(?:[.,]\\d++)*+)|([-+*/%<>=&|^~#`]++|!=++|!(?=[\\w(])|\\p{S})");
}

/* Whether punctuation or a line break separates two tokens, so that they do not form a pair. */
static bool is_pause(struct slice gap) {
    for (size_t at = 0; at < gap.size; at++)
        if (gap.data[at] & 0x80 || strchr(".,;:!?\n", gap.data[at]))
            return true;
    return false;
}

static struct term term_of(enum token token, struct slice text, bool follows_token) {
    struct term term = {.text = text,
                        .kind = token == TOKEN_NUMBER                         ? TERM_NUMBER
                                : token == TOKEN_SYMBOL                       ? TERM_SYMBOL
                                : token == TOKEN_CAPITALISED && follows_token ? TERM_NAME
                                                                              : TERM_WORD};
    for (size_t at = 0; at < text.size; at++)
        term.key = hash_then(term.key, (uint64_t)tolower((unsigned char)text.data[at]));
    return term;
}

static struct term pair_of(struct term first, struct term second) {
    size_t size = (size_t)(second.text.data - first.text.data) + second.text.size;
    bool has_symbol = first.kind == TERM_SYMBOL || second.kind == TERM_SYMBOL;
    return (struct term){.key = hash_then(first.key, second.key),
                         .text = {first.text.data, size},
                         .kind = has_symbol ? TERM_SYMBOL : TERM_PAIR,
                         .is_pair = true};
}

static int by_key(const void *a, const void *b) {
    uint64_t left = ((const struct term *)a)->key;
    uint64_t right = ((const struct term *)b)->key;
    return (left > right) - (left < right);
}

static void keep_distinct(struct prose *prose, struct arena *arena, struct term *terms,
                          size_t count) {
    qsort(terms, count, sizeof *terms, by_key);
    prose->terms = arena_alloc(arena, count * sizeof *terms);
    for (const struct term *term = terms; term < terms + count; term++) {
        if (!prose->count || prose->terms[prose->count - 1].key != term->key)
            prose->terms[prose->count++] = *term;
        else if (term->kind > prose->terms[prose->count - 1].kind)
            prose->terms[prose->count - 1] = *term;
    }
}

struct prose prose_of(struct arena *arena, struct slice text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_tokens);
    VEC(struct term) terms = {0};
    size_t half_words = 0;
    uint64_t earlier_key = 0; /* the key of the latest pair's first token */
    struct regex_scan scan = regex_scan(tokens, text);
    while (terms.count < MAX_TERMS && regex_next(&scan)) {
        bool follows_token = terms.count && !is_pause(scan.gap);
        struct term term = term_of((enum token)scan.group, scan.found, follows_token);
        if (follows_token) {
            struct term pair = pair_of(*VEC_LAST(&terms), term);
            if (terms.count > 2 && VEC_LAST(&terms)[-1].is_pair)
                VEC_LAST(&terms)[-1].skipping = hash_then(earlier_key, term.key);
            earlier_key = VEC_LAST(&terms)->key;
            VEC_PUSH(&terms, pair);
        }
        VEC_PUSH(&terms, term);
        half_words += scan.group == TOKEN_CHARACTER ? 1 : scan.group == TOKEN_SYMBOL ? 0 : 2;
    }
    regex_end(&scan);
    struct prose prose = {.length = (half_words + 1) / 2};
    if (terms.items)
        keep_distinct(&prose, arena, terms.items, terms.count);
    alloc_free(terms.items);
    return prose;
}

const struct term *prose_find(const struct prose *prose, uint64_t key) {
    if (!prose->count)
        return NULL;
    return bsearch(&(struct term){.key = key}, prose->terms, prose->count, sizeof(struct term),
                   by_key);
}

double prose_distance(const struct prose *a, const struct prose *b) {
    size_t shared = 0;
    size_t words = 0;
    for (size_t left = 0, right = 0; left < a->count || right < b->count;) {
        int order = left == a->count    ? 1
                    : right == b->count ? -1
                                        : by_key(&a->terms[left], &b->terms[right]);
        size_t having = (size_t)(order <= 0 && !a->terms[left].is_pair) +
                        (size_t)(order >= 0 && !b->terms[right].is_pair);
        words += having;
        shared += having == 2 ? 2 : 0;
        left += order <= 0;
        right += order >= 0;
    }
    return shared ? 1 - (double)shared / (double)words : 1;
}
