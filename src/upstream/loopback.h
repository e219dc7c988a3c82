#pragma once

#include "base/slice.h"

/* Whether HOST or HOST:PORT is this machine by its very spelling, whatever DNS says. */
static inline bool is_loopback_authority(struct slice authority) {
    if (slice_is(authority, "[::1]") || slice_starts_with(authority, "[::1]:"))
        return true;
    struct slice host = slice_take_until(&authority, ':');
    bool is_numeric = slice_starts_with(host, "127.");
    for (size_t at = 0; is_numeric && at < host.size; at++)
        is_numeric = host.data[at] == '.' || (host.data[at] >= '0' && host.data[at] <= '9');
    return is_numeric || slice_is_nocase(host, "localhost");
}
