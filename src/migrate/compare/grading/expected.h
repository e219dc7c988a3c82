/* Scores a reply against the answer that the input file expects. */
#pragma once

#include "migrate/compare/text/regex.h"
#include "json/json.h"

/* The answer in a message or a choice: its text or, if it calls tools, the JSON text
 * [{"name":…,"arguments":…}], sorted so that the order of the calls does not matter. */
struct slice answer_of(struct arena *arena, const json *message);

/* The text of a request_item's `answer`. */
struct slice expected_text(struct arena *arena, const json *expected);

/* The part of an answer that is compared: the first group of the pattern's last match, or an empty
 * slice if there is no match. Without a pattern, the whole answer. */
struct slice answer_extract(const struct regex *pattern, struct slice answer);

/* Whether an extracted answer is the expected one, or any one of a list of expected texts. */
bool expected_matches(const json *expected, const struct regex *pattern, struct slice extracted);

/* Whether the expected answer has a text of so many different words that a right reply would
 * probably be worded differently. Each string in a list, in JSON or in a tool call is tested too.
 */
bool expected_is_free_text(const json *expected);
