/* The table of known servers, and how each departs from the Responses API as OpenAI documents it.
 */
#pragma once

#include "translate/capabilities.h"
#include "upstream/endpoint.h"

/* Lists are separated by spaces. Any member but `name` may be left out. */
struct known_server {
    const char *name; /* for --server */

    /* How the server is recognised. Any one of these is enough. */
    const char *hosts;         /* domains, each with its subdomains */
    const char *server_header; /* the value of its `Server` header */
    const char *models_owner;  /* the model's `owned_by` in its list of models */
    bool has_api_version; /* answers GET /api/version as Ollama does, and its models have tags */

    bool wants_api_key; /* a key goes in the header `api-key`, not as a bearer token */

    /* The server's capabilities, as in struct capabilities. The lists name Chat fields. */
    quirk_set quirks;
    const char *native;
    const char *chat_only;
    const char *dropped;
    /* The non-standard fields that its Responses endpoint takes; any others work only on Chat. NULL
     * if the server itself takes or rejects every unknown field. */
    const char *extra_fields;
};

extern const struct known_server known_servers[];
extern const size_t known_server_count;

/* These return NULL if there is no such server. */
const struct known_server *server_named(const char *name);
const struct known_server *server_at(const struct endpoint *endpoint);

struct capabilities server_capabilities(const struct known_server *server);

/* The union of the capabilities of all servers that can be recognised only by asking them. */
struct capabilities capabilities_worth_asking_for(void);
