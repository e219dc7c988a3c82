#include "migrate/check/inspect.h"

#include "base/utf8.h"

enum { MAX_NAME_LEN = 64 };

struct request_check {
    const struct inspector *inspector;
    struct chat_request request;
    struct buf schema_name;
    size_t schemas;
};

static void report(const struct request_check *check, struct finding finding) {
    check->inspector->on_finding(check->inspector->context, &finding);
}

static void on_problem(void *context, const struct schema_problem *problem) {
    struct request_check *check = context;
    struct finding finding = finding_of_problem(problem);
    finding.schema = buf_text(&check->schema_name);
    report(check, finding);
}

/* `holder` is a function or a response format, and `key` names its schema. The printf arguments
 * give the holder's path. */
__attribute__((format(printf, 4, 5))) static void lint_if_strict(struct request_check *check,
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
    struct slice name = json_text(&check->request.arena, json_get(holder, "name"));
    buf_set(&check->schema_name, utf8_head(name, MAX_NAME_LEN));
    bool fine_tuned = slice_starts_with(chat_request_model(&check->request), "ft:");
    schema_lint(schema, buf_text(&path), fine_tuned, (struct problem_listener){on_problem, check});
    check->schemas++;
    buf_free(&path);
}

static void lint_schemas(struct request_check *check) {
    const json *format = chat_request_get(&check->request, "response_format");
    if (json_is(json_get(format, "type"), "json_schema"))
        lint_if_strict(check, json_get(format, "json_schema"), "schema",
                       "$.response_format.json_schema");
    size_t index = 0;
    JSON_EACH(tool, chat_request_get(&check->request, "tools")) {
        lint_if_strict(check, json_get(tool, "function"), "parameters", "$.tools[%zu].function",
                       index);
        lint_if_strict(check, tool, "parameters", "$.tools[%zu]", index++);
    }
    index = 0;
    JSON_EACH(function, chat_request_get(&check->request, "functions"))
        lint_if_strict(check, function, "parameters", "$.functions[%zu]", index++);
}

static void report_invalid(const struct request_check *check, struct api_error *error) {
    report(check, (struct finding){FINDING_INVALID, buf_text(&error->param),
                                   .message = buf_text(&error->message)});
}

static void translate(struct request_check *check, const struct request_options *options) {
    static const enum finding_kind kinds[FATE_COUNT] = {
        [FATE_EMULATED] = FINDING_EMULATED, [FATE_DROPPED] = FINDING_DROPPED,
        [FATE_REFUSED] = FINDING_REFUSED,   [FATE_ADDED] = FINDING_ADDED,
        [FATE_RENAMED] = FINDING_RENAMED,   [FATE_CHAT] = FINDING_CHAT};
    struct translation translation = {0};
    struct api_error error = {0};
    bool translated = translate_request(&check->request, options, &translation, &error);
    bool falls_back = !translated && translation.untranslatable && options->loss == LOSS_CHAT;
    bool explained = translated;
    VEC_EACH(change, &translation.changes) {
        struct finding finding = {kinds[change->fate], .field = change->field};
        if (change->fate == FATE_REFUSED && falls_back)
            finding.kind = FINDING_CHAT;
        if (change->fate == FATE_REFUSED && translation.untranslatable && !explained) {
            finding.message = buf_text(&error.message); /* it describes the first refusal only */
            explained = true;
        }
        if (!falls_back || change->fate != FATE_EMULATED)
            report(check, finding);
    }
    if (!explained)
        report_invalid(check, &error);
    api_error_free(&error);
    translation_free(&translation);
}

size_t inspect_request(const struct request_item *item, const struct inspector *inspector) {
    struct request_check check = {.inspector = inspector};
    if (item->problem) {
        report(&check, (struct finding){FINDING_BAD_LINE, .message = item->problem});
        return 0;
    }
    struct buf body = {0};
    struct api_error error = {0};
    buf_add(&body, item->text);
    if (chat_request_parse(&check.request, &body, &error)) {
        struct policy policy = policy_apply(inspector->config, &check.request);
        translate(&check, &policy.options.translation);
        lint_schemas(&check);
    } else {
        report_invalid(&check, &error);
    }
    api_error_free(&error);
    chat_request_free(&check.request);
    buf_free(&check.schema_name);
    return check.schemas;
}
