/* Loading configurations from a scratch folder. Nothing here opens a connection. */
#pragma once

#include "config/config.h"
#include "unit/test.h"

#define WORDS(...) ((const char *[]){"serve", __VA_ARGS__, NULL})
#define NO_FLAGS ((const char *[]){"serve", NULL})

/* Each test runs in an empty folder, with no variable but a loopback C2R_UPSTREAM. */
#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

/* Makes the folders on the way. */
void write_bytes(const char *path, struct slice bytes);
void write_text(const char *path, const char *text);

/* These fail the test unless loading succeeds. The result lasts until the next load. */
const struct config *load(const char **words);
const struct config *load_file(const char *ini); /* as c2r.ini */

/* These fail the test unless loading fails, and return the message. */
const char *load_error(const char **words);
const char *file_error(const char *ini);

void assert_mentions(const char *text, const char *part);
