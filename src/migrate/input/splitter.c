#include "migrate/input/splitter.h"

#include "base/utf8.h"
#include "json/json.h"

enum { READ_SIZE = 64 * 1024, END = -1 };

/* Turns each lone carriage return into a newline, since some editors end lines that way. */
static void normalize_line_ends(char *at, const char *end) {
    for (; (at = memchr(at, '\r', (size_t)(end - at))) && at + 1 < end; at++)
        if (at[1] != '\n')
            *at = '\n';
}

static void read_more(struct splitter *s) {
    /* Consumed bytes are dropped only once they fill half of the window, which keeps the cost
     * linear. */
    if (s->at >= s->window.size - s->at) {
        buf_drop(&s->window, s->at);
        s->at = 0;
    }
    char *fresh = buf_reserve(&s->window, READ_SIZE);
    size_t got = source_read(s->source, fresh, READ_SIZE);
    normalize_line_ends(fresh - (s->window.size > 0), fresh + got);
    s->window.size += got;
    s->ended = !got;
}

/* The byte at offset `ahead` from the current position, or END. */
static inline int peek(struct splitter *s, size_t ahead) {
    while (s->at + ahead >= s->window.size) {
        if (s->ended)
            return END;
        read_more(s);
    }
    return (unsigned char)s->window.data[s->at + ahead];
}

static struct slice unconsumed(const struct splitter *s, size_t size) {
    return slice_head(slice_skip(buf_slice(&s->window), s->at), size);
}

struct slice splitter_head(struct splitter *splitter, size_t size) {
    peek(splitter, size - 1);
    return unconsumed(splitter, size);
}

static void advance(struct splitter *s, size_t size) {
    struct slice rest = unconsumed(s, size);
    s->at += rest.size;
    for (const char *end; (end = memchr(rest.data, '\n', rest.size)); s->column = 0) {
        s->lines_done++;
        rest = slice_skip(rest, (size_t)(end + 1 - rest.data));
    }
    s->column += rest.size;
}

static bool is_one_of(int c, const char *set) {
    return c > 0 && strchr(set, c);
}

/* The offset of the first byte, from `ahead` on, that is not in `set`. */
static size_t skip_ahead(struct splitter *s, size_t ahead, const char *set) {
    while (ahead < MAX_REQUEST_SIZE && is_one_of(peek(s, ahead), set))
        ahead++;
    return ahead;
}

static bool is_bom_at(struct splitter *s, size_t ahead) {
    size_t size = strlen(UTF8_BOM);
    return peek(s, ahead + size - 1) != END &&
           slice_ends_with(unconsumed(s, ahead + size), UTF8_BOM);
}

static void skip_line(struct splitter *s) {
    for (const char *end = NULL; !end && peek(s, 0) != END;) {
        struct slice rest = unconsumed(s, SIZE_MAX);
        end = memchr(rest.data, '\n', rest.size);
        advance(s, end ? (size_t)(end + 1 - rest.data) : rest.size);
    }
}

/* Skips the separators between objects, including byte-order marks that `cat` left in mid-file. */
static void skip_between(struct splitter *s) {
    for (;; advance(s, 1)) {
        while (is_bom_at(s, 0))
            s->at += strlen(UTF8_BOM);
        int c = peek(s, 0);
        if (c == '[' && !s->array_line && is_one_of(peek(s, skip_ahead(s, 1, " \t\r\n")), "{]"))
            s->array_line = s->lines_done + 1;
        else if (c == ']' && s->array_line)
            s->array_line = 0;
        else if (!is_one_of(c, " \t\r\n,"))
            return;
    }
}

/* Advances the offset `*size` from a string's opening quote to its closing quote. Returns false if
 * the string is not closed on the same line. */
static bool measure_string(struct splitter *s, size_t *size) {
    bool escaped = false;
    for (size_t at = *size + 1;; at++) {
        int c = peek(s, at);
        if (c == END || c == '\n' || at >= MAX_REQUEST_SIZE || (c == '"' && !escaped)) {
            *size = at;
            return c == '"';
        }
        escaped = c == '\\' && !escaped;
    }
}

/* Sets `*size` to the size of the object that begins here, or returns what is wrong with the
 * object. Stops at a "{" where JSON allows none, so that a truncated object does not swallow the
 * next line. */
static const char *measure_object(struct splitter *s, size_t *size) {
    size_t depth = 0;
    int last = ':';
    for (*size = 0; *size < MAX_REQUEST_SIZE; ++*size) {
        int c = peek(s, *size);
        if (c == '"' && !measure_string(s, size) && *size < MAX_REQUEST_SIZE)
            return "invalid JSON: a string is not closed on its line";
        if (c == END || (c == '{' && !is_one_of(last, "[,:")))
            return "invalid JSON: it is cut short, or lacks a bracket or comma";
        if ((c == '{' || c == '[') && ++depth > JSON_MAX_DEPTH)
            return "invalid JSON: nesting too deep";
        if ((c == '}' || c == ']') && --depth == 0) {
            ++*size;
            return NULL;
        }
        last = c > ' ' ? c : last;
    }
    return "larger than 128 MB, the limit for one request";
}

static bool ends_cleanly(struct splitter *s, size_t size) {
    size_t ahead = skip_ahead(s, size, " \t\r,");
    int c = peek(s, ahead);
    return c == END || c == '\n' || c == '{' || s->array_line || is_bom_at(s, ahead);
}

/* Skips a broken object: its first line, and the following lines that are indented as part of
 * it. */
static void skip_broken(struct splitter *s) {
    size_t indent = s->column;
    bool pretty = peek(s, skip_ahead(s, 1, " \t\r")) == '\n';
    for (skip_line(s); peek(s, 0) != END; skip_line(s)) {
        size_t depth = skip_ahead(s, 0, " \t\r");
        int c = peek(s, depth);
        bool belongs = c == '{' ? pretty && depth > indent
                                : depth > indent || (depth == indent && is_one_of(c, "\"}]"));
        if (!belongs && c != '\n')
            return;
    }
}

static void take_object(struct splitter *s, struct piece *piece) {
    size_t size = 0;
    if ((piece->problem = measure_object(s, &size))) {
        skip_broken(s);
    } else if (!ends_cleanly(s, size)) {
        piece->problem = "invalid JSON: more text follows the closing brace";
        advance(s, size);
        skip_line(s);
    } else {
        piece->text = unconsumed(s, size);
        advance(s, size);
    }
}

/* Skips the line; or, inside an array, only this element, so that the next ones are still read. */
static void skip_non_object(struct splitter *s) {
    if (!s->array_line) {
        skip_line(s);
        return;
    }
    size_t size = 0;
    size_t depth = 0;
    for (int c; (c = peek(s, size)) != END && size < MAX_REQUEST_SIZE; size++) {
        if ((size && !depth && is_one_of(c, ",]\n")) || (c == '"' && !measure_string(s, &size)))
            break;
        depth += c == '[';
        depth -= c == ']' && depth;
    }
    advance(s, size);
}

bool splitter_next(struct splitter *splitter, struct piece *piece) {
    skip_between(splitter);
    *piece = (struct piece){.line = splitter->lines_done + 1};
    int first = peek(splitter, 0);
    if (first == END) {
        bool in_array = splitter->array_line != 0;
        splitter->array_line = 0;
        piece->problem = "the file ends inside an array: is it cut short?";
        return in_array && !source_problem(splitter->source);
    }
    if (first == '{') {
        take_object(splitter, piece);
    } else {
        piece->problem = "not a JSON object";
        skip_non_object(splitter);
    }
    /* If the array began on the line that was just skipped, its "]" was skipped too. */
    if (piece->problem && splitter->array_line == piece->line && splitter->column == 0)
        splitter->array_line = 0;
    return !source_problem(splitter->source);
}
