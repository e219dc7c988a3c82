/* Regular expressions over Unicode text, in PCRE2's syntax. */
#pragma once

#include "base/buf.h"

struct regex;

/* Returns NULL, with the cause in `why`, if the pattern is not valid. */
struct regex *regex_new(const char *pattern, struct buf *why);

/* Compiles one of the program's own patterns, with JIT. The result is kept until the process
 * ends. */
struct regex *regex_built_in(const char *pattern);

void regex_free(struct regex *regex);

/* Walks the matches in a text. Start with regex_scan(), and finish with regex_end(). */
struct regex_scan {
    struct slice found; /* the first group that took part in the match, or else the whole match */
    size_t group;       /* the number of that group; 0 for the whole match */
    struct slice gap;   /* the text since the previous match */

    const struct regex *regex;
    struct slice text;
    size_t offset;
    void *match_data;
};

/* Reads the text only as far as it is valid UTF-8. */
struct regex_scan regex_scan(const struct regex *regex, struct slice text);
bool regex_next(struct regex_scan *scan);
void regex_end(struct regex_scan *scan);
