/* A Chat request, a NUL, and the upstream's reply to it in any form. */
#include "fuzz/fuzz.h"
#include "translate/carry/carry.h"
#include "translate/reply/upstream_error.h"
#include "translate/request/request.h"
#include "unit/translate/client.h"
#include "unit/translate/server.h"

enum { MAX_FUZZED_CHOICES = 3 };

static struct slice describe(struct reply_summary summary, struct arena *arena) {
    struct buf text = {0};
    describe_summary(&summary, &text);
    return keep(arena, &text);
}

/* Requires well-formed output, and returns it with the id blanked, since that may be random. */
static struct slice receive(const struct reply_spec *spec, struct delivery delivery,
                            struct arena *arena) {
    struct buf output = {0};
    struct buf answer = {0};
    struct reply_summary summary;
    delivery.summary = &summary;
    int status = client_receive(spec, delivery, &output);
    /* The Chat observer must read from the output what the translator put in it. */
    summary.has_usage &= !spec->stream || spec->include_usage;
    if (status == 200 && summary.usage.total < MAX_TOKEN_COUNT &&
        summary.usage.prompt < MAX_TOKEN_COUNT && summary.usage.completion < MAX_TOKEN_COUNT)
        REQUIRE(
            slice_equal(describe(client_observe(buf_slice(&output), delivery.largest_read), arena),
                        describe(summary, arena)));
    REQUIRE(status == 200 || (status >= 400 && status <= 599));
    REQUIRE(is_utf8(buf_slice(&output)));
    const char *fault = client_assemble(spec, buf_slice(&output), &answer);
    require(!fault, fault);
    buf_free(&answer);
    static const char opening[] = "{\"id\":\"chatcmpl-";
    buf_text(&output);
    for (char *at = output.data; (at = strstr(at, opening));)
        for (at += strlen(opening); *at && *at != '"'; at++)
            *at = 'x';
    return keep(arena, &output);
}

static void write_scope(void *context, struct buf *out) {
    buf_add_text(out, context);
}

static void check(struct reply_spec spec, struct slice body, struct arena *arena) {
    struct carry carry = {
        .cache = carry_cache_new(4096, 1), .scope = write_scope, .has_store = true};
    struct chat_request no_history = {0};
    carry_look_up_turns(&carry, &no_history);
    struct slice bodies[MAX_FUZZED_CHOICES] = {body, body, body};
    struct delivery whole = {.bodies = bodies, .options.carry = &carry};
    struct delivery sliced = {bodies, 1 + body.size % 64, body.size, .options = whole.options};
    spec.extra_choices = MIN(spec.extra_choices, MAX_FUZZED_CHOICES - 1);
    for (int stream = 0; stream < 2; stream++) {
        spec.stream = stream;
        bool same = slice_equal(receive(&spec, whole, arena), receive(&spec, sliced, arena));
        REQUIRE(same || spec.extra_choices); /* choices interleave as their input did */
    }
    VEC_EACH(entry, &carry.unshared)
        REQUIRE(record_is_valid((*entry)->record));
    carry_free(&carry);
    carry_cache_free(carry.cache);
}

static bool has_only_json_events(struct slice body, struct arena *arena) {
    struct sse_reader reader = {0};
    bool valid = true;
    for (struct sse_event event; sse_read(&reader, &body, &event);)
        valid &= json_parse(arena, event.data, NULL) != NULL;
    valid &= sse_pending(&reader) == 0;
    sse_reader_free(&reader);
    return valid;
}

/* Any bytes are safe to observe, and how a valid body is cut makes no difference. */
static void check_observer(struct slice body, struct arena *arena) {
    bool same = slice_equal(describe(client_observe(body, 0), arena),
                            describe(client_observe(body, 1 + body.size % 7), arena));
    REQUIRE(same || (body_form_of(&body) == BODY_EVENTS && !has_only_json_events(body, arena)));
}

static void fuzz(struct slice input, struct arena *arena) {
    struct buf text = {0};
    struct chat_request request;
    struct translation translation = {0};
    struct api_error error = {0};
    buf_add(&text, slice_take_until(&input, '\0'));
    bool ok = chat_request_parse(&request, &text, &error) &&
              translate_request(&request, &(struct request_options){0}, &translation, &error);
    struct reply_spec spec = ok ? translation.spec : (struct reply_spec){.logprobs = true};
    check_observer(input, arena);
    check(spec, input, arena);
    const json *response = json_parse(arena, input, NULL);
    if (json_get(response, "output")) {
        server_stream(response, dialect_at_random(&(uint64_t){input.size}), &text);
        check(spec, keep(arena, &text), arena);
    }
    upstream_error_from_http(400, input, &error);
    api_error_write(&error, &text);
    REQUIRE(is_json(arena, keep(arena, &text)));
    api_error_free(&error);
    translation_free(&translation);
    chat_request_free(&request);
}
