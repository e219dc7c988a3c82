/* Distinguishes a log record from a request. Many logs put "model" and "messages" at the top level,
 * as a request does. But they also hold the answer and the caller's address or key, which must
 * never be sent upstream. */
#pragma once

#include "json/json.h"

/* The first member that shows the object to be a log record, or NULL. */
const json *log_record_evidence(const json *object);

/* The first member that is not a Chat field and that holds text at any depth, or NULL. Such a
 * member may be a server's own field, or a log's note of the caller's address or key. */
const json *unknown_text_member(const json *request);
