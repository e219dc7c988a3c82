/* An error for the client, written in OpenAI's error format. `{0}` is "no error". */
#pragma once

#include "base/budget.h"
#include "base/buf.h"

struct api_error {
    int status; /* the HTTP status */
    struct buf message;
    struct buf type;   /* if empty, the usual type for the status */
    struct buf param;  /* written as null if empty */
    struct buf code;   /* written as null if empty */
    struct buf extras; /* further members of the upstream's error object, as JSON */
};

/* Replaces the error. `code` may be NULL. Returns false, for `return api_error_set(...)`. */
__attribute__((format(printf, 4, 5))) bool api_error_set(struct api_error *error, int status,
                                                         const char *code, const char *format, ...);

void api_error_copy(struct api_error *to, const struct api_error *from);

/* Appends {"error":{"message":…,"type":…,"param":…,"code":…}} on one line. */
void api_error_write(const struct api_error *error, struct buf *out);

void api_error_free(struct api_error *error);

#define OVERLOADED_CODE "proxy_overloaded"

/* Sets the 503 for an overloaded proxy. `option` names the limit that was reached. */
void overload_error(struct api_error *error, const char *option);

/* Sets the error for when `claim` could not get `needed` bytes of the max-buffered budget. If other
 * requests hold the memory, the error is a 503, which clients retry. Otherwise it is a 413 if the
 * request is too large, or a 502 if the upstream's reply is. Returns false. */
bool over_budget_error(struct api_error *error, const struct claim *claim, size_t needed);
