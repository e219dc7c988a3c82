/* The resources that this process may use. The "auto" defaults are computed from these. */
#pragma once

#include <stddef.h>

struct machine {
    size_t cpus;
    size_t memory;
    size_t descriptors;
};

/* Also raises the soft descriptor limit to the hard limit, before measuring it. */
struct machine machine_measure(void);

/* Lowers `cpus` and `memory` to the limits of the process's cgroups (version 1 or 2) and their
 * ancestors. `root` is a prefix for the paths /proc and /sys, and is "" except in tests. */
void machine_apply_cgroups(struct machine *machine, const char *root);
