/* Inside upstream/: a URL of any scheme, split by libcurl. */
#pragma once

#include "base/slice.h"

enum { SCHEME, USER, PASSWORD, HOST, PORT, PATH, QUERY, PART_COUNT };

/* Returns NULL, or the URL's fault. A missing part is NULL. Either way, the parts
 * need url_parts_free(). */
const char *url_split(struct slice url, bool decodes_user, char *parts[PART_COUNT]);
void url_parts_free(char *parts[PART_COUNT]);
