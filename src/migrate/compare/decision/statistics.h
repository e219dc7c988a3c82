/* The checks that compare all of the current group's new replies with all of its old replies. */
#pragma once

#include "migrate/compare/decision/check.h"

void checks_add_statistics(struct checks *checks);
