/* Tells a log record from a request. Many logs put "model" and "messages" at the top level, beside
 * the answer and the caller's address or key, which must never be sent upstream. */
#pragma once

#include "json/json.h"

/* The first member that shows the object to be a log record, or NULL. */
const json *log_record_evidence(const json *object);
