#include "cli/command.h"

#include <errno.h>

#include "base/utf8.h"

int complain(const char *format, ...) {
    struct buf message = {0};
    struct buf printable = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    utf8_add_printable(&printable, buf_slice(&message));
    fprintf(stderr, "chat2responses: %s\n", buf_text(&printable));
    buf_free(&message);
    buf_free(&printable);
    return EXIT_TROUBLE;
}

int complain_of_unused_model(const char *file) {
    return complain("--model is for lines that name no model, and %s has none. To try another "
                    "model, use a rule with rename (--config)",
                    file);
}

void print_and_free(FILE *stream, struct buf *text) {
    fwrite(buf_text(text), 1, text->size, stream);
    buf_free(text);
}

int finish_output(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write to standard output: %s", strerror(errno));
    return status;
}

bool read_own_key(struct invocation *invocation, const char **key) {
    struct buf cause = {0};
    struct option_input input = {
        .text = slice_of(getenv("OPENAI_API_KEY")), .arena = &invocation->arena, .why = &cause};
    bool ok = !input.text.size || invocation->config->upstream_key ||
              option_key.parse(&input, key) ||
              explain(&invocation->why, "OPENAI_API_KEY: %s", buf_text(&cause));
    buf_free(&cause);
    return ok;
}

struct config without_client_keys(const struct config *config) {
    struct config copy = *config;
    copy.client_keys.count = 0;
    return copy;
}
