#include "migrate/check/inspect.h"

#include "base/utf8.h"

enum { MAX_NAME_LEN = 64 };

struct inspection {
    const struct inspector *inspector;
    struct chat_request request;
    struct buf schema_name;
    size_t schemas;
};

static void tell(const struct inspection *in, struct finding finding) {
    in->inspector->hear(in->inspector->context, &finding);
}

struct finding finding_of_fault(const struct schema_fault *fault) {
    return (struct finding){fault->is_error ? FINDING_SCHEMA_ERROR : FINDING_SCHEMA_WARNING,
                            .path = fault->path, .rule = fault->rule, .message = fault->message,
                            .remedy = fault->remedy};
}

static void hear_fault(void *context, const struct schema_fault *fault) {
    struct inspection *in = context;
    struct finding finding = finding_of_fault(fault);
    finding.schema = buf_text(&in->schema_name);
    tell(in, finding);
}

/* `holder` is a function or a format, found at the path that `format` gives. */
__attribute__((format(printf, 4, 5))) static void lint_if_strict(struct inspection *in,
                                                                 const json *holder,
                                                                 const char *key,
                                                                 const char *format, ...) {
    const json *schema = json_get(holder, key);
    if (!json_is_true(json_get(holder, "strict")) || !json_is_set(schema))
        return;
    struct buf path = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&path, format, args);
    va_end(args);
    buf_printf(&path, ".%s", key);
    struct slice name = json_text(&in->request.arena, json_get(holder, "name"));
    buf_set(&in->schema_name, utf8_head(name, MAX_NAME_LEN));
    bool fine_tuned = slice_starts_with(chat_request_model(&in->request), "ft:");
    schema_lint(schema, buf_text(&path), fine_tuned, (struct fault_listener){hear_fault, in});
    in->schemas++;
    buf_free(&path);
}

static void lint_schemas(struct inspection *in) {
    const json *format = chat_request_get(&in->request, "response_format");
    if (json_is(json_get(format, "type"), "json_schema"))
        lint_if_strict(in, json_get(format, "json_schema"), "schema",
                       "$.response_format.json_schema");
    size_t index = 0;
    JSON_EACH(tool, chat_request_get(&in->request, "tools")) {
        lint_if_strict(in, json_get(tool, "function"), "parameters", "$.tools[%zu].function",
                       index);
        lint_if_strict(in, tool, "parameters", "$.tools[%zu]", index++);
    }
    index = 0;
    JSON_EACH(function, chat_request_get(&in->request, "functions"))
        lint_if_strict(in, function, "parameters", "$.functions[%zu]", index++);
}

static void tell_invalid(const struct inspection *in, struct api_error *error) {
    tell(in, (struct finding){FINDING_INVALID, buf_text(&error->param),
                              .message = buf_text(&error->message)});
}

static void translate(struct inspection *in, const struct request_options *options) {
    static const enum finding_kind kinds[FATE_COUNT] = {
        [FATE_EMULATED] = FINDING_EMULATED, [FATE_DROPPED] = FINDING_DROPPED,
        [FATE_REFUSED] = FINDING_REFUSED,   [FATE_ADDED] = FINDING_ADDED,
        [FATE_RENAMED] = FINDING_RENAMED,   [FATE_CHAT] = FINDING_CHAT};
    struct translation translation = {0};
    struct api_error error = {0};
    bool translated = translate_request(&in->request, options, &translation, &error);
    bool falls_back = !translated && translation.untranslatable && options->loss == LOSS_CHAT;
    bool explained = translated;
    VEC_EACH(change, &translation.changes) {
        struct finding finding = {kinds[change->fate], .field = change->field};
        if (change->fate == FATE_REFUSED && falls_back)
            finding.kind = FINDING_CHAT;
        if (change->fate == FATE_REFUSED && translation.untranslatable && !explained) {
            finding.message = buf_text(&error.message); /* which is about the first refusal */
            explained = true;
        }
        if (!falls_back || change->fate != FATE_EMULATED)
            tell(in, finding);
    }
    if (!explained)
        tell_invalid(in, &error);
    api_error_free(&error);
    translation_free(&translation);
}

size_t inspect_request(const struct request_item *item, const struct inspector *inspector) {
    struct inspection in = {.inspector = inspector};
    if (item->problem) {
        tell(&in, (struct finding){FINDING_BAD_LINE, .message = item->problem});
        return 0;
    }
    struct buf body = {0};
    struct api_error error = {0};
    buf_add(&body, item->text);
    if (chat_request_parse(&in.request, &body, &error)) {
        struct policy policy = policy_apply(inspector->config, &in.request);
        translate(&in, &policy.options.translation);
        lint_schemas(&in);
    } else {
        tell_invalid(&in, &error);
    }
    api_error_free(&error);
    chat_request_free(&in.request);
    buf_free(&in.schema_name);
    return in.schemas;
}
