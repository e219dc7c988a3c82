/* The bounded set of values of one Prometheus label, each with a number. Threads share the set, and
 * a lookup takes no lock and writes nothing. Values are never evicted, so no counter ever
 * restarts. */
#pragma once

#include "base/slice.h"

/* The number given to the value "other", which stands for every name that is not in the set. */
enum { LABEL_VALUE_OTHER = 0 };

struct label_values;

/* `room` is how many names label_values_number() may add. */
struct label_values *label_values_new(size_t room);
void label_values_free(struct label_values *values);

/* Adds a name that does not count against `room`. Call before other threads use the set. */
void label_values_reserve(struct label_values *values, struct slice name);

/* Returns the name's number, or LABEL_VALUE_OTHER. With `admit`, a new name is added if the set has
 * room and the name is short, printable text. */
unsigned label_values_number(struct label_values *values, struct slice name, bool admit);

const char *label_values_name(const struct label_values *values, unsigned number);
