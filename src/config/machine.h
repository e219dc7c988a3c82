/* The resources that this process may use, from which the "auto" defaults are worked out. */
#pragma once

#include <stddef.h>

struct machine {
    size_t cpus;
    size_t memory;
    size_t descriptors;
};

/* Raises the descriptor limit to the hard one first. */
struct machine machine_measure(void);

/* Lowers `cpus` and `memory` to the limits of the process's cgroups, version 1 or 2, and of those
 * above them. `root` goes before /proc and /sys, and is "" outside tests. */
void machine_apply_cgroups(struct machine *machine, const char *root);
