/* The checks that answer "is the new model no worse?" for the current group. */
#pragma once

#include "migrate/compare/decision/check.h"

void checks_add_scores(struct checks *checks);
