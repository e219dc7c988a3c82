#include <stdio.h>

#include "cli/command.h"
#include "cli/invocation.h"
#include "server/server.h"

int command_serve(int argc, char **argv) {
    struct invocation call;
    if (!invocation_start(&call, &serve_syntax, argc, argv, NULL))
        return call.status;
    struct buf why = {0};
    int status = 0;
    if (call.config->check_config)
        printf("The configuration is valid, with %zu rule%s.\n", call.config->rules.count,
               plural(call.config->rules.count));
    else if (!proxy_serve(call.config, &why))
        status = complain("%s", buf_text(&why));
    buf_free(&why);
    invocation_free(&call);
    return status;
}
