/* The features that are probed, in the order in which they are tried. */
#pragma once

#include "migrate/probe/experiments.h"

struct feature {
    const char *name;
    experiment *try;
    size_t max_replies; /* the most replies that the experiment asks for, counting each choice */
    const char *fields; /* the Chat fields that request the feature, space-separated; may be NULL */
    const char *remedy; /* advice if the feature fails or is ignored */
    const char *if_emulated; /* advice if the proxy emulates the feature; may be NULL */
};

extern const struct feature features[];
extern const size_t feature_count;
