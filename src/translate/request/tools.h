#pragma once

#include "translate/request/context.h"

/* Writes `tools`, `tool_choice` and `parallel_tool_calls` from all the fields that bear on them. */
bool translate_tools(struct context *c);
