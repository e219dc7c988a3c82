/* Private to upstream/: a URL of any scheme, split by libcurl. */
#pragma once

#include "base/slice.h"

enum { SCHEME, USER, PASSWORD, HOST, PORT, PATH, QUERY, PART_COUNT };

/* Returns NULL on success, or a phrase that describes the error. A missing part is NULL. Call
 * url_parts_free() in either case. */
const char *url_split(struct slice url, bool decodes_user, char *parts[PART_COUNT]);
void url_parts_free(char *parts[PART_COUNT]);
