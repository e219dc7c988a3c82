/* The option types that hold text. quantity.c has those that hold numbers. */
#include "config/option.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/text.h"
#include "json/json.h"

bool option_reject(const struct option_input *input, const char *expected) {
    return explain(input->why, "'%.200s' is not %s", input->text.data, expected);
}

/* The position of `word` in "a|b|c", or -1. */
static int position_among(struct slice word, const char *choices) {
    struct slice rest = slice_of(choices);
    for (int at = 0; rest.size; at++)
        if (text_is_name(word, slice_take_until(&rest, '|')))
            return at;
    return -1;
}

static bool parse_toggle(const struct option_input *input, void *field) {
    int at = position_among(input->text, "off|on|false|true|no|yes|0|1");
    *(bool *)field = at % 2 == 1;
    return at >= 0 || option_reject(input, "on or off");
}

static bool parse_choice(const struct option_input *input, void *field) {
    int at = position_among(input->text, input->option->value);
    *(unsigned *)field = (unsigned)at;
    return at >= 0 || option_reject(input, "one of ") ||
           explain(input->why, "%s", input->option->value);
}

static bool parse_text(const struct option_input *input, void *field) {
    *(const char **)field = input->text.size ? input->text.data : NULL;
    return true;
}

static bool parse_readable(const struct option_input *input, void *field) {
    const char *path = input->text.data;
    struct stat status;
    if (*path && (stat(path, &status) != 0 || access(path, R_OK) != 0))
        return explain(input->why, "cannot read %s: %s", path, strerror(errno));
    if (*path && S_ISDIR(status.st_mode))
        return explain(input->why, "%s is a folder, not a file", path);
    return parse_text(input, field);
}

static bool parse_object(const struct option_input *input, void *field) {
    struct json_error error;
    const json *value = json_parse(input->arena, input->text, &error);
    if (!value)
        return explain(input->why, "not valid JSON: %s at byte %zu of the value", error.cause,
                       error.offset);
    if (json_kind(value) != JSON_OBJECT)
        return explain(input->why, "must be a JSON object, not %s",
                       json_kind_name(json_kind(value)));
    return parse_text(input, field);
}

static bool parse_list(const struct option_input *input, void *field) {
    struct text_list *list = field;
    size_t max_items = input->text.size / 2 + 1;
    *list = (struct text_list){arena_alloc(input->arena, (max_items + 1) * sizeof(char *)), 0};
    for (struct slice rest = input->text; rest.size;) {
        struct slice item = text_unquote(slice_take_until(&rest, ','));
        if (item.size)
            list->items[list->count++] = arena_copy(input->arena, item).data;
    }
    list->items[list->count] = NULL;
    return true;
}

/* Rewrites an origin as browsers send it, so that it can be compared bytewise. NULL if invalid. */
static const char *normalise_origin(const char *text, struct arena *arena) {
    char *origin = (char *)arena_copy(arena, slice_of(text)).data;
    for (char *at = origin; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    struct slice rest = slice_of(origin);
    slice_take_suffix(&rest, "/");
    if (slice_starts_with(rest, "https://"))
        slice_take_suffix(&rest, ":443");
    else if (slice_starts_with(rest, "http://"))
        slice_take_suffix(&rest, ":80");
    origin[rest.size] = '\0';
    const char *marker = strstr(origin, "://");
    return marker && marker[3] && !strpbrk(marker + 3, "/?#*@ \t\r\n") ? origin : NULL;
}

static bool parse_origins(const struct option_input *input, void *field) {
    struct text_list *list = field;
    parse_list(input, list);
    for (const char **item = list->items; *item; item++) {
        const char *origin =
            strcmp(*item, "*") == 0 ? *item : normalise_origin(*item, input->arena);
        if (!origin)
            return explain(input->why, "'%s' is not * or an origin such as https://app.example",
                           *item);
        *item = origin;
    }
    return true;
}

/* Whether a second URL follows a comma, a semicolon or a space. Such a list would otherwise parse
 * as one URL with a long path. */
static bool is_url_list(struct slice text) {
    for (size_t at = 0; at < text.size; at++) {
        struct slice rest = slice_skip(text, at + 1);
        if (strchr(",; ", text.data[at]) && slice_contains(slice_head(text, at), "://") &&
            slice_contains(slice_head(rest, strlen("https://")), "://"))
            return true;
    }
    return false;
}

/* Error messages do not quote the URL, which may hold a password. */
static bool parse_endpoint(const struct option_input *input, void *field) {
    struct endpoint *endpoint = field;
    const char *problem = endpoint_parse(endpoint, input->text);
    if (is_url_list(input->text) || strchr(endpoint->origin, ','))
        return explain(input->why, "give one URL, not a list; there is no failover, but a rule "
                                   "can give some models another upstream");
    return !problem || explain(input->why, "not a usable URL: %s", problem);
}

static bool parse_redis_url(const struct option_input *input, void *field) {
    const char *problem = input->text.size ? redis_url_parse(field, input->text) : NULL;
    return !problem || explain(input->why, "not a usable URL: %s", problem);
}

const struct option_type option_flag = {.parse = parse_toggle};
const struct option_type option_toggle = {.value = "on|off", .parse = parse_toggle};
const struct option_type option_choice = {.value = "WORD", .parse = parse_choice};
const struct option_type option_text = {.value = "TEXT", .parse = parse_text};
const struct option_type option_readable = {.value = "FILE", .parse = parse_readable};
const struct option_type option_object = {.value = "JSON", .parse = parse_object};
const struct option_type option_list = {.value = "LIST", .parse = parse_list};
const struct option_type option_origins = {.value = "LIST", .parse = parse_origins};
const struct option_type option_endpoint = {.value = "URL", .parse = parse_endpoint};
const struct option_type option_redis_url = {.value = "URL", .parse = parse_redis_url};
