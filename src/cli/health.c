#include <stdio.h>

#include "cli/command.h"
#include "upstream/health_check.h"

struct options {
    int64_t timeout;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, timeout, "timeout", duration, "3s", "Longest wait for the answer",
           .min = MILLISECOND),
    {0},
};

static const struct syntax syntax = {
    .name = "health",
    .about = "Asks a running proxy's /readyz, and exits with 0 if it is ready and 1 if it is not. "
             "It finds the proxy through the same flags, variables or config file as serve, and "
             "uses HTTPS if tls-cert is set.",
    .options = option_specs,
    .shared = (const char *const[]){"config", "listen", "tls-cert", NULL},
    /* A running proxy ignores a bad edit of its config file. If this health check failed on the
     * edit, a supervisor would restart the proxy, which then could not start. */
    .overlooks_mistakes = true,
};

static void add_url(struct buf *url, const struct config *config) {
    const struct address *address = &config->listen;
    buf_add_text(url, config->tls_cert ? "https://" : "http://");
    if (address_path(address))
        buf_add_text(url, "localhost");
    else if (address->is_wildcard)
        buf_printf(url, "%s:%u", address->socket.ss_family == AF_INET6 ? "[::1]" : "127.0.0.1",
                   address_port(address));
    else
        buf_add_text(url, address->text);
    buf_add_text(url, "/readyz");
}

static int health(struct invocation *invocation) {
    const struct options *options = invocation->options;
    const struct address *address = &invocation->config->listen;
    struct buf url = {0};
    struct buf why = {0};
    add_url(&url, invocation->config);
    int status = health_check(buf_text(&url), address_path(address), options->timeout, &why);
    if (status == 200)
        puts("ready");
    else if (status)
        complain("the proxy on %s is not ready: /readyz answered %d", address->text, status);
    else
        complain("no answer from %s: %s", address->text, buf_text(&why));
    buf_free(&url);
    buf_free(&why);
    return status == 200 ? 0 : EXIT_FINDINGS;
}

const struct command health_command = {&syntax, "Ask a running proxy whether it is ready", health,
                                       sizeof(struct options)};
