/* The process's log. Any thread may write to it without blocking: lines wait in bounded queues for
 * a writer thread, and are dropped and counted when those are full. */
#pragma once

#include "config/config.h"
#include "server/observe/record.h"

enum log_level { LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR };

/* Call before other threads start. `fd` is standard error, except in tests. Lines logged before
 * log_start() or after log_stop() are dropped. */
void log_start(int fd, enum log_format format);

/* Writes the queued lines, giving up after one second if the output is blocked. Call once other
 * threads have ended. */
void log_stop(void);

/* The line appears within a tenth of a second. */
void log_request(const struct request_record *record);

/* Logs a message at once. The text is made safe for a terminal, and truncated if very long. */
__attribute__((format(printf, 2, 3))) void log_message(enum log_level level, const char *format,
                                                       ...);

uint64_t log_dropped_lines(void);
