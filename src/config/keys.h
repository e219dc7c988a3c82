/* The option types that hold secrets. */
#pragma once

#include "base/hash.h"
#include "config/option.h"

/* Only digests are compared, so timing shows neither a key's bytes nor its length. */
struct key_set {
    unsigned char (*digests)[SHA256_SIZE];
    size_t count;
    size_t longest; /* the size of the longest key */
};

OPTION_TYPE(key, const char *);      /* valid as a header value; NULL for none */
OPTION_TYPE(keys, struct key_set);   /* split at commas and line ends */
OPTION_TYPE(password, const char *); /* unlike a key, it may hold spaces; NULL for none */

bool key_set_has(const struct key_set *set, struct slice key);
