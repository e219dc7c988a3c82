/* The features that are probed, in the order in which they are tried. */
#pragma once

#include "migrate/probe/experiments.h"

struct feature {
    const char *name;
    experiment *try;
    size_t max_replies;      /* that the experiment may ask for; each choice counts as one */
    const char *fields;      /* the Chat fields that ask for it, separated by spaces; may be NULL */
    const char *remedy;      /* if it fails or is ignored */
    const char *if_emulated; /* the remedy if the proxy emulates it; may be NULL */
};

extern const struct feature features[];
extern const size_t feature_count;
