#pragma once

#include "translate/request/context.h"

/* Writes `instructions` and `input`. The tools must have been translated. */
bool translate_messages(struct context *c);
