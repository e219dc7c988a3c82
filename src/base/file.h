/* Whole files. Both functions leave the cause of a failure in errno. */
#pragma once

#include "base/buf.h"

/* Appends the file at `path` ("-" is standard input). Fails with EFBIG past `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buf *out);

/* Writes all of `bytes`, blocking until it is done. */
bool file_write_all(int fd, struct slice bytes);
