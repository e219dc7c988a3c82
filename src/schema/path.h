/* Builds paths into a JSON document, such as `$.items[2]["odd name"]`. Each function appends one
 * step and returns the previous size of the path; restore that size to remove the step. */
#pragma once

#include "base/buf.h"

size_t path_enter_member(struct buf *path, struct slice name);
size_t path_enter_element(struct buf *path, size_t index);
