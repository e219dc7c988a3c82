/* Helpers for hand-written text: config files, key files and option names. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* Reads a small UTF-8 file into `arena`, without its byte-order mark. A failure's cause is appended
 * to `why`. */
bool text_read_file(const char *path, struct arena *arena, struct slice *text, struct buf *why);

/* Removes and returns the first line, which may end in LF, CRLF or CR. */
struct slice text_take_line(struct slice *text);

/* Without the white space around it, and without the quotes if it is one quoted string. */
struct slice text_unquote(struct slice text);

/* Whether the two are equal, ignoring case and treating underscores as dashes. */
bool text_is_name(struct slice text, struct slice name);

/* The edit distance (Levenshtein) between `text` and `name`. */
size_t text_distance(struct slice text, struct slice name);
