#include "bridge/servers.h"

#include <pthread.h>

#include "base/alloc.h"

#define SELF_HOSTED (QUIRK_CHAT_TEMPLATE | QUIRK_SMALL_LIMITS)

/* Each row has a case in tests/unit/bridge/servers_test.c, and a line in docs/servers.md. */
const struct known_server known_servers[] = {
    {.name = "generic"},
    {.name = "openai", .hosts = "api.openai.com"},
    {.name = "azure", .hosts = "azure-api.net", .wants_api_key = true}, /* see also server_at() */
    {.name = "llama.cpp",
     .server_header = "llama.cpp",
     .models_owner = "llamacpp",
     .native = "response_format seed logit_bias stop",
     .chat_only = "logprobs top_logprobs",
     .dropped = "web_search_options",
     .quirks = QUIRK_NO_NAMED_TOOL | QUIRK_FUNCTIONS_ONLY | QUIRK_NEEDS_REASONING_TEXT |
               QUIRK_THINKS_BY_TEMPLATE | SELF_HOSTED},
    {.name = "vllm",
     .models_owner = "vllm",
     .native = "seed logit_bias stop",
     .chat_only = "min_p",
     .extra_fields = "request_id priority cache_salt mm_processor_kwargs skip_special_tokens",
     .quirks = SELF_HOSTED},
    {.name = "ollama",
     .has_api_version = true,
     .chat_only = "stop seed frequency_penalty presence_penalty logprobs top_logprobs",
     .dropped = "tool_choice function_call",
     .extra_fields = "",
     .quirks = SELF_HOSTED | QUIRK_NO_JSON_OBJECT | QUIRK_REASONING_AS_ENCRYPTED |
               QUIRK_JOINS_PARTS | QUIRK_OWN_TOP_P | QUIRK_ONLY_MAX_TOKENS |
               QUIRK_LOSES_TEXT_BESIDE_CALLS},
    {.name = "transformers",
     .chat_only = "stop seed logit_bias frequency_penalty response_format",
     .quirks = SELF_HOSTED | QUIRK_ONLY_MAX_TOKENS},
    {.name = "lm-studio", .chat_only = "response_format", .extra_fields = ""},
    {.name = "groq",
     .hosts = "api.groq.com",
     .chat_only = "logprobs top_logprobs",
     .dropped = "frequency_penalty presence_penalty",
     .quirks = QUIRK_NO_REASONING_INCLUDE},
    {.name = "openrouter",
     .hosts = "openrouter.ai",
     .extra_fields = "provider models route plugins session_id trace usage cache_control",
     .quirks = QUIRK_CACHE_CONTROL},
    {.name = "deepseek",
     .hosts = "api.deepseek.com",
     .extra_fields = "",
     .quirks = QUIRK_NEEDS_REASONING_TEXT},
    {.name = "xai", .hosts = "api.x.ai", .extra_fields = ""},
    {.name = "copilot", .hosts = "githubcopilot.com", .extra_fields = ""},
    {.name = "chatgpt",
     .hosts = "chatgpt.com",
     .quirks = QUIRK_ALWAYS_STREAMS | QUIRK_NO_TOKEN_LIMIT | QUIRK_NO_SYSTEM_ROLE |
               QUIRK_NEEDS_INSTRUCTIONS},
};

const size_t known_server_count = COUNT_OF(known_servers);

const struct known_server *server_named(const char *name) {
    for (size_t at = 0; at < known_server_count; at++)
        if (strcasecmp(name, known_servers[at].name) == 0)
            return &known_servers[at];
    return NULL;
}

static bool is_in_domain(struct slice host, struct slice domain) {
    size_t extra = host.size - domain.size;
    return host.size >= domain.size && slice_equal(slice_skip(host, extra), domain) &&
           (extra == 0 || host.data[extra - 1] == '.');
}

const struct known_server *server_at(const struct endpoint *endpoint) {
    struct slice host = authority_of_url(slice_of(endpoint->origin));
    authority_take_port(&host);
    for (size_t at = 0; at < known_server_count; at++)
        for (struct slice domains = slice_of(known_servers[at].hosts); domains.size;)
            if (is_in_domain(host, slice_take_until(&domains, ' ')))
                return &known_servers[at];
    return endpoint->is_azure ? server_named("azure") : NULL;
}

static struct capabilities of_each[COUNT_OF(known_servers)];
static struct capabilities worth_asking_for;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void read_table(void) {
    for (size_t at = 0; at < known_server_count; at++) {
        const struct known_server *server = &known_servers[at];
        of_each[at] = (struct capabilities){.native = field_set_of(slice_of(server->native)),
                                            .chat_only = field_set_of(slice_of(server->chat_only)),
                                            .dropped = field_set_of(slice_of(server->dropped)),
                                            .quirks = server->quirks,
                                            .extra_fields = server->extra_fields};
        if (server->server_header || server->models_owner || server->has_api_version)
            capabilities_add(&worth_asking_for, of_each[at]);
    }
}

struct capabilities server_capabilities(const struct known_server *server) {
    pthread_once(&once, read_table);
    return of_each[server - known_servers];
}

struct capabilities capabilities_worth_asking_for(void) {
    pthread_once(&once, read_table);
    return worth_asking_for;
}
