/* The features that are probed, in the order in which they are tried. */
#pragma once

#include "migrate/probe/experiments.h"

struct feature {
    const char *name;
    experiment *try;
    size_t
        max_replies; /* that its experiment may ask for; a request for two choices counts twice */
    const char *fields; /* whose fate is the feature's, separated by spaces; may be NULL */
    const char *remedy; /* if it fails or is ignored */
    const char *if_emulated;
};

extern const struct feature features[];
extern const size_t feature_count;
