#include "config/tracing.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "config/text.h"
#include "config/warnings.h"
#include "upstream/endpoint.h"

struct variable {
    char name[64];
    struct slice text; /* an empty variable counts as unset */
};

static struct variable variable(const char *prefix, const char *suffix) {
    struct variable found;
    snprintf(found.name, sizeof found.name, "OTEL_%s%s", prefix, suffix);
    found.text = text_unquote(slice_of(getenv(found.name)));
    return found;
}

/* OTEL_EXPORTER_OTLP_TRACES_<suffix> if it is set, or else OTEL_EXPORTER_OTLP_<suffix>. */
static struct variable exporter_variable(const char *suffix) {
    struct variable own = variable("EXPORTER_OTLP_TRACES_", suffix);
    return own.text.size ? own : variable("EXPORTER_OTLP_", suffix);
}

static bool reject(struct variable given, const char *expected, struct buf *why) {
    return explain(why, "%s: '%.*s' is not supported; use %s", given.name, SLICE_ARGS(given.text),
                   expected);
}

static bool lists(struct slice list, const char *word) {
    while (list.size)
        if (slice_is_nocase(slice_trim(slice_take_until(&list, ',')), word))
            return true;
    return false;
}

/* Warns of an invalid value. OpenTelemetry says to report such a value and treat it as unset. */
static void ignore(struct config *config, struct variable given, const char *expected) {
    add_warning(config, "%s: '%.*s' is ignored; use %s", given.name, SLICE_ARGS(given.text),
                expected);
}

static uint64_t read_number(struct config *config, struct variable given, uint64_t fallback,
                            uint64_t least) {
    uint64_t number;
    if (slice_to_uint(given.text, &number) && number >= least && number <= INT32_MAX)
        return number;
    if (given.text.size)
        ignore(config, given, least ? "a whole number above 0" : "a whole number");
    return fallback;
}

static void read_limits(struct config *config) {
    struct tracing *tracing = &config->tracing;
    uint64_t timeout = read_number(config, exporter_variable("TIMEOUT"), 10000, 0);
    uint64_t delay = read_number(config, variable("BSP_", "SCHEDULE_DELAY"), 5000, 0);
    uint64_t batch = read_number(config, variable("BSP_", "MAX_EXPORT_BATCH_SIZE"), 512, 1);
    tracing->timeout = (int64_t)(timeout ? timeout : INT32_MAX) * MILLISECOND; /* 0 is no limit */
    tracing->delay = (int64_t)delay * MILLISECOND;
    tracing->max_queued = read_number(config, variable("BSP_", "MAX_QUEUE_SIZE"), 2048, 1);
    tracing->max_batch = MIN(batch, tracing->max_queued);
}

static double read_share(struct config *config) {
    struct variable given = variable("TRACES_", "SAMPLER_ARG");
    if (!given.text.size)
        return 1;
    char *end = NULL;
    double share = strtod(arena_copy(&config->arena, given.text).data, &end);
    if (!*end && share >= 0 && share <= 1)
        return share;
    ignore(config, given, "a number from 0 to 1");
    return 1;
}

static void read_sampler(struct config *config) {
    struct tracing *tracing = &config->tracing;
    struct variable given = variable("TRACES_", "SAMPLER");
    struct slice name = given.text;
    tracing->follows_parent =
        slice_is_nocase(slice_head(name, strlen("parentbased_")), "parentbased_");
    name = slice_skip(name, tracing->follows_parent ? strlen("parentbased_") : 0);
    tracing->sampled_share = 1;
    if (slice_is_nocase(name, "always_off")) {
        tracing->sampled_share = 0;
    } else if (slice_is_nocase(name, "traceidratio")) {
        tracing->sampled_share = read_share(config);
    } else if (!slice_is_nocase(name, "always_on")) {
        tracing->follows_parent = true; /* the default is parentbased_always_on */
        if (given.text.size)
            ignore(config, given,
                   "always_on, always_off or traceidratio, with or without parentbased_");
    }
}

/* Reads "name=value,name=value", with percent-encoded values. If a name repeats, the last value
 * wins. */
static bool read_pairs(struct variable given, struct headers *out, struct buf *why) {
    struct buf name = {0};
    struct buf value = {0};
    bool ok = true;
    for (size_t position = 1; ok && given.text.size; position++) {
        struct slice pair = slice_trim(slice_take_until(&given.text, ','));
        if (!pair.size)
            continue;
        bool has_value = slice_contains(pair, "=");
        buf_set(&name, slice_trim(slice_take_until(&pair, '=')));
        buf_clear(&value);
        buf_add_percent_decoded(&value, slice_trim(pair));
        ok = (has_value && name.size) ||
             explain(why, "%s: item %zu is not NAME=VALUE", given.name, position);
        headers_remove(out, buf_text(&name));
        headers_append(out, (struct header){buf_slice(&name), buf_slice(&value)});
    }
    buf_free(&name);
    buf_free(&value);
    return ok;
}

static struct headers move_to_arena(struct headers *list, struct arena *arena) {
    struct slice packed = arena_take(arena, &list->packed);
    return (struct headers){{(char *)packed.data, packed.size, packed.size}};
}

static bool read_headers(struct tracing *tracing, struct arena *arena, struct buf *why) {
    struct variable given = exporter_variable("HEADERS");
    struct headers list = {0};
    bool ok = read_pairs(given, &list, why);
    HEADERS_EACH(header, &list)
        ok = ok && (header_is_valid(header.name, header.value) ||
                    explain(why, "%s: a name or value is not valid in a header", given.name));
    headers_set(&list, "Content-Type",
                tracing->encoding == OTLP_JSON ? S("application/json")
                                               : S("application/x-protobuf"));
    tracing->headers = move_to_arena(&list, arena);
    return ok;
}

static void read_resource(struct config *config) {
    struct slice service = variable("", "SERVICE_NAME").text;
    struct headers list = {0};
    struct buf why = {0};
    if (!read_pairs(variable("", "RESOURCE_ATTRIBUTES"), &list, &why)) {
        add_warning(config, "%s, so the variable is ignored", buf_text(&why));
        headers_free(&list);
    }
    if (service.size || !headers_get(&list, "service.name").size)
        headers_set(&list, "service.name", service.size ? service : S("chat2responses"));
    if (!headers_get(&list, "service.version").size)
        headers_set(&list, "service.version", S(C2R_VERSION));
    config->tracing.resource = move_to_arena(&list, &config->arena);
    buf_free(&why);
}

static bool read_protocol(struct config *config, struct buf *why) {
    struct variable protocol = exporter_variable("PROTOCOL");
    struct variable propagators = variable("", "PROPAGATORS");
    if (slice_is_nocase(protocol.text, "grpc"))
        return reject(protocol,
                      "http/protobuf or http/json (usually on port 4318), or set "
                      "OTEL_TRACES_EXPORTER=none",
                      why);
    if (slice_is_nocase(protocol.text, "http/json"))
        config->tracing.encoding = OTLP_JSON;
    else if (protocol.text.size && !slice_is_nocase(protocol.text, "http/protobuf"))
        ignore(config, protocol, "http/protobuf or http/json");
    return !propagators.text.size || lists(propagators.text, "tracecontext") ||
           reject(propagators, "a list with tracecontext", why);
}

static bool read_certificates(struct tracing *tracing, struct arena *arena, struct buf *why) {
    struct variable trusted = exporter_variable("CERTIFICATE");
    struct variable own = exporter_variable("CLIENT_CERTIFICATE");
    if (own.text.size)
        return explain(why, "%s: client certificates are not supported", own.name);
    tracing->ca_file = trusted.text.size ? arena_copy(arena, trusted.text).data : NULL;
    return !tracing->ca_file || access(tracing->ca_file, R_OK) == 0 ||
           explain(why, "%s: cannot read %s: %s", trusted.name, tracing->ca_file, strerror(errno));
}

/* OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is the full URL. OTEL_EXPORTER_OTLP_ENDPOINT is a base URL, to
 * which /v1/traces is added. */
static bool read_url(struct tracing *tracing, struct arena *arena, struct buf *why) {
    struct variable given = exporter_variable("ENDPOINT");
    struct slice text = given.text.size ? given.text : S("http://localhost:4318");
    const char *problem = endpoint_parse(&(struct endpoint){0}, text);
    if (problem)
        return explain(why, "%s: not a usable URL: %s", given.name, problem);
    struct buf url = {0};
    if (!strstr(given.name, "TRACES")) {
        struct slice base = slice_take_until(&text, '?');
        slice_take_suffix(&base, "/");
        buf_printf(&url, "%.*s/v1/traces%s", SLICE_ARGS(base), text.size ? "?" : "");
    }
    buf_add(&url, text);
    tracing->url = arena_take(arena, &url).data;
    return true;
}

/* Fails if the variables ask for an exporter, protocol or connection that is invalid or
 * unsupported. */
static bool read_destination(struct config *config, struct variable exporter, struct buf *why) {
    struct tracing *tracing = &config->tracing;
    struct arena *arena = &config->arena;
    if (exporter.text.size && !lists(exporter.text, "otlp"))
        return reject(exporter, "otlp or none", why);
    return read_protocol(config, why) && read_url(tracing, arena, why) &&
           read_certificates(tracing, arena, why) && read_headers(tracing, arena, why);
}

void tracing_read(struct config *config) {
    struct variable exporter = variable("TRACES_", "EXPORTER");
    if (slice_is_nocase(variable("", "SDK_DISABLED").text, "true") ||
        slice_is_nocase(exporter.text, "none") ||
        (!exporter.text.size && !exporter_variable("ENDPOINT").text.size))
        return;
    struct buf why = {0};
    if (read_destination(config, exporter, &why)) {
        read_resource(config);
        read_sampler(config);
        read_limits(config);
    } else {
        config->tracing = (struct tracing){0};
        add_warning(config, "traces are off: %s", buf_text(&why));
    }
    buf_free(&why);
}
