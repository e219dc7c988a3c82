/* Places in a JSON document, written as `$.items[2]["odd name"]`. To step back out, restore the
 * size that a step returned. */
#pragma once

#include "base/buf.h"

size_t path_enter_member(struct buf *path, struct slice name);
size_t path_enter_element(struct buf *path, size_t index);
