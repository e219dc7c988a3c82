/* The prices that the user gives, as "MODEL=INPUT/OUTPUT[/CACHED_INPUT],…" for a million tokens. In
 * place of a model, "old" or "new" gives the price of that whole side. */
#pragma once

#include "migrate/compare/verdict.h"

bool prices_are_valid(struct slice prices);

/* What a reply cost. Negative if it reports no usage, or its model has no price. */
double prices_cost(struct slice prices, struct slice model, enum side side, const json *reply);
