/* Private to upstream/: one HTTP call through libcurl, and the pool that calls share. */
#pragma once

#include "upstream/connections.h"

struct pool {
    struct transport transport;
    struct pool_options options;
    struct origins *own_origins; /* used if `options.origins` was NULL */
    VEC(struct connections *) by_origin;
    VEC(CURL *) spare_handles;
    struct link transfers;
};

/* The functions of a pool's transport. */
struct transport transfers_on(struct loop *loop);

/* Destroys the remaining transfers, without calling their events. */
void transfers_destroy(struct pool *pool);
