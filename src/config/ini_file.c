#include "config/ini_file.h"

#include <ctype.h>

#include "config/text.h"

struct reading {
    ini_file *file;
    const char *path;
    struct arena *arena;
    struct slice rest;
    size_t lines_taken;
    size_t line; /* where the current statement began */
    struct buf statement;
};

static const char *locate(struct reading *reading) {
    struct buf where = {0};
    buf_printf(&where, "%s:%zu", reading->path, reading->line);
    return arena_take(reading->arena, &where).data;
}

/* Returns the line without its comment. A comment starts at a `;` or `#` that is outside quotes and
 * follows white space. Also adds the number of unclosed braces to `*open_braces`, and replaces
 * no-break spaces, which come with pasted text, with plain spaces. */
static struct slice cut_comment(struct slice line, int *open_braces) {
    char quote = 0;
    for (size_t at = 0; at < line.size; at++) {
        char c = line.data[at];
        bool starts_word = at == 0 || isspace((unsigned char)line.data[at - 1]);
        if (quote == '"' && c == '\\')
            at++;
        else if (quote)
            quote = (char)(c == quote ? 0 : quote);
        else if (c == '"' || (c == '\'' && (starts_word || line.data[at - 1] == '=')))
            quote = c;
        else if (starts_word && (c == ';' || c == '#'))
            line.size = at;
        else if (slice_starts_with(slice_skip(line, at), "\xc2\xa0"))
            memset((char *)&line.data[at], ' ', 2);
        else
            *open_braces += (c == '{') - (c == '}');
    }
    return slice_trim(line);
}

/* Splits "key = value" or "key: value". Returns false if there is no such separator. */
static bool split(struct slice statement, struct slice *key, struct slice *value) {
    size_t at = 0;
    while (at < statement.size && !strchr("=:", statement.data[at]))
        at++;
    *key = slice_trim(slice_head(statement, at));
    *value = slice_trim(slice_skip(statement, at + 1));
    return at < statement.size;
}

/* Takes one line, or several if the value is a JSON object that continues over them. */
static struct slice take_statement(struct reading *reading) {
    int open_braces = 0;
    reading->line = reading->lines_taken + 1;
    buf_clear(&reading->statement);
    struct slice first = cut_comment(text_take_line(&reading->rest), &open_braces);
    buf_add(&reading->statement, first);
    struct slice key;
    struct slice value;
    bool may_continue = split(first, &key, &value) && slice_starts_with(value, "{");
    for (reading->lines_taken++; may_continue && open_braces > 0 && reading->rest.size;
         reading->lines_taken++) {
        buf_add_char(&reading->statement, ' ');
        buf_add(&reading->statement, cut_comment(text_take_line(&reading->rest), &open_braces));
    }
    return slice_trim(buf_slice(&reading->statement));
}

/* Adds the next heading or entry to the file. Returns false if the statement is malformed. */
static bool read_statement(struct reading *reading) {
    struct slice statement = take_statement(reading);
    if (slice_take_prefix(&statement, "[")) {
        bool is_closed = slice_take_suffix(&statement, "]");
        struct slice title = arena_copy(reading->arena, slice_trim(statement));
        VEC_PUSH(reading->file, (struct ini_section){.where = locate(reading), .title = title});
        return is_closed;
    }
    struct slice key;
    struct slice value;
    if (!split(statement, &key, &value))
        return statement.size == 0;
    struct ini_entry entry = {locate(reading), arena_copy(reading->arena, key),
                              arena_copy(reading->arena, text_unquote(value))};
    VEC_PUSH(&VEC_LAST(reading->file)->entries, entry);
    return true;
}

bool ini_file_parse(ini_file *file, const char *path, struct slice text, struct arena *arena,
                    struct buf *why) {
    struct reading reading = {.file = file, .path = path, .arena = arena, .rest = text};
    *file = (ini_file){0};
    VEC_PUSH(file, (struct ini_section){.where = path});
    bool ok = true;
    while (ok && reading.rest.size)
        ok = read_statement(&reading);
    buf_free(&reading.statement);
    /* The message does not quote the line, which may hold a secret. */
    return ok || explain(why, "%s: expected 'key = value', '[model PATTERN]' or a comment",
                         locate(&reading));
}

void ini_file_free(ini_file *file) {
    VEC_EACH(section, file)
        alloc_free(section->entries.items);
    alloc_free(file->items);
    *file = (ini_file){0};
}
