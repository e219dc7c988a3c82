/* An upstream's base URL, parsed from any of the forms in which people paste it. */
#pragma once

#include "base/buf.h"

/* Holds no pointers, so it can be copied by assignment. */
struct endpoint {
    char origin[272];     /* scheme://host:port, in lower case, with no default port */
    char path[512];       /* no trailing slash */
    char query[256];      /* added to every request, such as Azure's api-version */
    char deployment[128]; /* from an Azure deployment URL; overrides the model's name */
    bool is_azure;
    bool is_dated; /* Azure's older URLs, which name the deployment in the path */
};

/* Returns NULL on success, or a constant phrase that describes the error in the URL. */
const char *endpoint_parse(struct endpoint *endpoint, struct slice url);

/* Appends the URL of `path` ("/responses"). `query` may be empty. `model` matters only where the
 * URL names a deployment. */
void endpoint_url(const struct endpoint *endpoint, struct slice path, struct slice query,
                  struct slice model, struct buf *out);

/* Whether requests to `path` go to a URL that names the model. */
bool endpoint_names_model(const struct endpoint *endpoint, struct slice path);

static inline bool endpoints_share_origin(const struct endpoint *a, const struct endpoint *b) {
    return strcmp(a->origin, b->origin) == 0;
}

/* Removes and returns the port of HOST:PORT or [IPV6]:PORT; empty if there is none. */
struct slice authority_take_port(struct slice *authority);

/* The HOST or HOST:PORT of a URL. */
struct slice authority_of_url(struct slice url);

/* Whether HOST or HOST:PORT is literally localhost or a loopback address. DNS is not consulted. */
bool is_loopback_authority(struct slice authority);
