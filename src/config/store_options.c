#include "config/store_options.h"

#include "config/text.h"

static bool parse_redis_url(const struct option_input *input, void *field) {
    const char *problem = input->text.size ? redis_url_parse(field, input->text) : NULL;
    return !problem || explain(input->why, "not a usable URL: %s", problem);
}

static bool parse_password(const struct option_input *input, void *field) {
    struct slice password = arena_copy(input->arena, text_unquote(input->text));
    *(const char **)field = password.data;
    if (strcspn(password.data, "\r\n") < password.size)
        return explain(input->why, "a password must be one line of text");
    return password.size || explain(input->why, "the value holds no password");
}

const struct option_type option_redis_url = {.value = "URL", .parse = parse_redis_url};
const struct option_type option_password = {
    .value = "PASSWORD", .parse = parse_password, .is_secret = true};
