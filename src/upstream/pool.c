#include "upstream/pool.h"

#include "upstream/transfer.h"

struct transport *pool_new(struct loop *loop, const struct pool_options *options) {
    struct pool *pool = NEW(struct pool);
    pool->transport = transfers_on(loop);
    pool->options = *options;
    bool has_ca_file = options->ca_file && *options->ca_file;
    pool->options.ca_file = has_ca_file ? slice_dup(slice_of(options->ca_file)) : NULL;
    if (!options->origins)
        pool->options.origins = pool->own_origins = origins_new();
    list_init(&pool->transfers);
    return &pool->transport;
}

void pool_free(struct transport *transport) {
    struct pool *pool = (struct pool *)transport;
    transfers_destroy(pool);
    VEC_EACH(handle, &pool->spare_handles)
        curl_easy_cleanup(*handle);
    VEC_EACH(connections, &pool->by_origin)
        connections_free(*connections);
    alloc_free(pool->by_origin.items);
    origins_free(pool->own_origins);
    alloc_free((char *)pool->options.ca_file);
    alloc_free(pool->spare_handles.items);
    alloc_free(pool);
}
