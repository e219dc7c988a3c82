/* Which of the Responses API's built-in tools a Chat client can use. */
#pragma once

#include "json/json.h"

bool is_computer_tool(const json *tool);

/* NULL, or why this tool's calls could not be handed to a Chat client. */
const char *built_in_obstacle(const json *tool);
