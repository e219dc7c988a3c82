/* Formats log lines. Each function appends one line, of bounded length, with its newline. `now`
 * counts microseconds since 1970, and `format` must not be LOG_AUTO. */
#pragma once

#include "server/observe/log.h"

void line_of_request(struct buf *out, enum log_format format, int64_t now,
                     const struct request_record *record);

void line_of_message(struct buf *out, enum log_format format, int64_t now, enum log_level level,
                     struct slice message);
