/* The findings of a whole file, with like ones gathered, in bounded memory. */
#pragma once

#include "migrate/check/finding.h"

/* Past these, the further findings of a kind are counted together, and lines only counted. */
enum { SURVEY_MOST_GROUPS = 300, SURVEY_MOST_LINES = 1000 };

struct survey;

struct survey *survey_new(void);
void survey_free(struct survey *survey);

/* Notes a finding of the current request, which begins on `line`. */
void survey_note(struct survey *survey, size_t line, const struct finding *finding);

/* Counts the current request, or bad line, and moves on to the next. */
void survey_count(struct survey *survey, size_t strict_schemas);

/* Whether the file held neither a request nor a bad line. */
bool survey_is_empty(const struct survey *survey);

/* Whether any request would fail, or any line was bad. */
bool survey_fails(const struct survey *survey);

/* Both sort the findings, worst first, and append a report that ends in a newline. */
void survey_print(struct survey *survey, struct buf *out);
void survey_put(struct survey *survey, struct buf *out);
