/* The bounded set of values of one label, each with a number. Threads share it, and looking a name
 * up takes no lock and writes nothing. Names are never evicted, so no counter ever starts over. */
#pragma once

#include "base/slice.h"

/* The number of "other", which stands for every name that is not in the set. */
enum { WORD_OTHER = 0 };

struct vocabulary;

/* `room` is how many names may be admitted. */
struct vocabulary *vocabulary_new(size_t room);
void vocabulary_free(struct vocabulary *words);

/* Adds a name that takes none of that room. Call it before threads share the vocabulary. */
void vocabulary_reserve(struct vocabulary *words, struct slice name);

/* With `admit`, adds a new name if there is room and it is short, printable text. */
unsigned vocabulary_number(struct vocabulary *words, struct slice name, bool admit);

const char *vocabulary_name(const struct vocabulary *words, unsigned number);
