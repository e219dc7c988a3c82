/* inih gets its lines from here, because alone it would cut a long line or heading short, end a
 * heading at a pattern's `]`, miss an empty section, and see a comment in a JSON string. */
#include "config/ini_file.h"

#include <ctype.h>
#include <ini.h>

#include "config/option.h"
#include "config/text.h"

struct reading {
    ini_file *file;
    const char *path;
    struct arena *arena;
    struct slice rest;
    size_t lines_taken;
    size_t line; /* where the statement at hand began */
    struct buf statement;
};

static const char *locate(struct reading *reading) {
    struct buf where = {0};
    buf_printf(&where, "%s:%zu", reading->path, reading->line);
    const char *copy = arena_copy(reading->arena, buf_slice(&where)).data;
    buf_free(&where);
    return copy;
}

/* A comment starts at a `;` or `#` that follows white space, outside quotes. Also counts the braces
 * that the line leaves open, and overwrites the no-break spaces that come with pasted text. */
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

static bool has_object_value(struct slice statement) {
    while (statement.size && !strchr("=:", statement.data[0]))
        statement = slice_skip(statement, 1);
    return slice_starts_with(slice_trim(slice_skip(statement, 1)), "{");
}

/* One line, or as many as a JSON object takes. */
static struct slice take_statement(struct reading *reading) {
    int open_braces = 0;
    reading->line = reading->lines_taken + 1;
    buf_clear(&reading->statement);
    struct slice first = cut_comment(text_take_line(&reading->rest), &open_braces);
    buf_add(&reading->statement, first);
    bool may_continue = has_object_value(first);
    for (reading->lines_taken++; may_continue && open_braces > 0 && reading->rest.size;
         reading->lines_taken++) {
        buf_add_char(&reading->statement, ' ');
        buf_add(&reading->statement, cut_comment(text_take_line(&reading->rest), &open_braces));
    }
    return buf_slice(&reading->statement);
}

static char *give_line(char *line, int room, void *context) {
    struct reading *reading = context;
    if (!reading->rest.size)
        return NULL;
    struct slice statement = take_statement(reading);
    if (slice_starts_with(statement, "[") && slice_take_suffix(&statement, "]")) {
        struct slice title = arena_copy(reading->arena, slice_trim(slice_skip(statement, 1)));
        VEC_PUSH(reading->file, (struct ini_section){.where = locate(reading), .title = title});
        statement = S("");
    } else if (slice_starts_with(statement, "[")) {
        statement = S("["); /* for inih to refuse */
    }
    snprintf(line, (size_t)room, "%.*s", SLICE_ARGS(statement));
    return line;
}

static int take_entry(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct reading *reading = context;
    struct ini_entry entry = {locate(reading), arena_copy(reading->arena, slice_of(key)),
                              arena_copy(reading->arena, text_unquote(slice_of(value)))};
    VEC_PUSH(&VEC_LAST(reading->file)->entries, entry);
    return true;
}

bool ini_file_read(ini_file *file, const char *path, struct arena *arena, struct buf *why) {
    struct reading reading = {.file = file, .path = path, .arena = arena};
    *file = (ini_file){0};
    VEC_PUSH(file, (struct ini_section){.where = path});
    if (!text_read_file(path, arena, &reading.rest, why))
        return false;
    ini_allow_multiline = ini_allow_inline_comments = ini_use_stack = false;
    ini_stop_on_first_error = true;
    ini_initial_alloc = ini_max_line = (int)reading.rest.size + 3;
    int failure = ini_parse_stream(give_line, &reading, take_entry, &reading);
    buf_free(&reading.statement);
    /* The line is not quoted, because it may be a secret. */
    return !failure || explain(why, "%s: expected 'key = value', '[model PATTERN]' or a comment",
                               locate(&reading));
}

void ini_file_free(ini_file *file) {
    VEC_EACH(section, file)
        alloc_free(section->entries.items);
    alloc_free(file->items);
    *file = (ini_file){0};
}
