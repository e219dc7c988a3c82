/* The checks that set all the current group's new replies against all its old ones. */
#pragma once

#include "migrate/compare/decision/check.h"

void checks_add_statistics(struct checks *checks);
