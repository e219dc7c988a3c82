#include "migrate/probe/shutdown.h"

#include "base/clock.h"

static void read_date(struct shutdown *shutdown, const json *value) {
    struct arena arena = {0};
    struct slice text = arena_copy(&arena, json_text(&arena, value));
    struct tm day = {0};
    if (strptime(text.data, "%F", &day) &&
        strftime(shutdown->date, sizeof shutdown->date, "%F", &day))
        shutdown->state = timegm(&day) > clock_wall() / SECOND ? SHUTDOWN_COMING : SHUTDOWN_PAST;
    else
        *shutdown->date = '\0';
    arena_free(&arena);
}

static struct shutdown find(const json *models, const char *name, const struct policy *side) {
    if (*side->endpoint->deployment) /* a deployment overrides the model's name */
        name = side->endpoint->deployment;
    struct shutdown shutdown = {.model = name, .origin = side->endpoint->origin};
    JSON_EACH(model, models) {
        const json *date = json_get(model, "shutdown_date");
        if (json_is(json_get(model, "id"), name)) {
            shutdown.state = date && !json_is_set(date) ? SHUTDOWN_NONE : SHUTDOWN_UNKNOWN;
            read_date(&shutdown, date);
            break;
        }
        if (date)
            shutdown.state = SHUTDOWN_UNLISTED;
    }
    return shutdown;
}

struct shutdowns shutdowns_look_up(struct probe_client *client,
                                   const struct probe_options *options) {
    struct policy old = probe_policy(options, ROUTE_CHAT);
    struct policy new = probe_policy(options, ROUTE_RESPONSES);
    bool is_renamed = new.options.translation.renamed;
    const char *new_name = is_renamed ? new.rule->rename : options->model;
    struct shutdowns shutdowns = {.new = find(probe_client_models(client, &new), new_name, &new)};
    if (is_renamed || (new.rule &&new.rule->sets_old_upstream))
        shutdowns.old = find(probe_client_models(client, &old), options->model, &old);
    return shutdowns;
}
