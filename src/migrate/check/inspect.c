#include "migrate/check/inspect.h"

#include "base/utf8.h"
#include "translate/request/fields.h"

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

/* Lints `holder[key]` if `holder`, a function or a response format, has "strict": true. The printf
 * arguments give the holder's JSON path. */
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

static void report_name(struct request_check *check, enum finding_kind kind, struct slice name) {
    struct slice shown = arena_copy(&check->request.arena, utf8_head(name, MAX_NAME_LEN));
    report(check, (struct finding){kind, .field = shown.data});
}

static void report_unknown_fields(struct request_check *check) {
    VEC_EACH(field, &check->request.fields)
        if (json_is_set(*field) && !field_mapping_find(json_key(*field)))
            report_name(check, FINDING_UNKNOWN, json_key(*field));
}

/* When a rule renames the model, reports the fields that the new model would receive and that
 * reasoning models often reject. */
static void report_rename_risks(struct request_check *check, const struct translation *translation,
                                const struct request_options *options) {
    field_set often_rejected = field_set_of(S("logprobs top_logprobs web_search_options"));
    VEC_EACH(field, &check->request.fields) {
        const struct field_mapping *mapping = field_mapping_find(json_key(*field));
        field_set sent = field_bit(mapping) & translation->fields_sent;
        if (!sent || !request_depends_on(&check->request, (struct capabilities){.dropped = sent}))
            continue;
        bool may_drop = may_drop_field(mapping, *field, true);
        bool allows_loss = options->loss == LOSS_DEFAULT || options->loss == LOSS_DROP;
        if (may_drop || sent & often_rejected)
            report_name(check, may_drop && allows_loss ? FINDING_MAY_DROP : FINDING_MAY_FAIL,
                        mapping->chat);
    }
}

/* If the rule's rename caused the change, appends an explanation for the user. */
static void explain_by_rename(const struct chat_request *request, const struct change *change,
                              const struct translation *translation,
                              const struct request_options *options, struct buf *out) {
    field_set field = field_bit(field_mapping_find(slice_of(change->field)));
    if (change->fate == FATE_DROPPED && field & field_set_of(S("logit_bias")))
        buf_add_text(out, "Always, under a rename: token ids differ between models.");
    if (change->fate == FATE_ADDED && field & field_set_of(S("reasoning_effort")) &&
        !json_get(request->additions, "reasoning_effort"))
        buf_printf(out,
                   "The new model is asked to reason as little as it can. One that reasons anyway "
                   "may spend up to %lld more on reasoning than a token limit allows.",
                   (long long)options->reasoning_allowance);
    if (change->fate == FATE_EMULATED && translation->adds_allowance &&
        field & field_set_of(S("max_tokens max_completion_tokens max_output_tokens")))
        buf_printf(
            out,
            "The limit still means visible tokens. A reasoning model may spend, and bill, up "
            "to %lld more on reasoning; the rule's reasoning-allowance sets that.",
            (long long)options->reasoning_allowance);
}

/* Whether a rule made the change. A rule's changes apply on the Chat endpoint too. */
static bool is_by_rule(const struct chat_request *request, const struct change *change) {
    VEC_EACH(edit, &request->changes)
        if (edit->fate == change->fate && strcmp(edit->field, change->field) == 0)
            return true;
    return false;
}

static void translate(struct request_check *check, const struct request_options *options) {
    static const enum finding_kind kinds[FATE_COUNT] = {
        [FATE_EMULATED] = FINDING_EMULATED, [FATE_DROPPED] = FINDING_DROPPED,
        [FATE_REFUSED] = FINDING_REFUSED,   [FATE_ADDED] = FINDING_ADDED,
        [FATE_RENAMED] = FINDING_RENAMED,   [FATE_CHAT] = FINDING_CHAT};
    struct translation translation = {0};
    struct api_error error = {0};
    bool translated = translate_request(&check->request, options, &translation, &error);
    bool explained = translated;
    VEC_EACH(change, &translation.changes) {
        struct buf message = {0};
        bool is_refusal = change->fate == FATE_REFUSED;
        if (is_refusal && translation.untranslatable && !explained) {
            /* The error describes only the first refused field. */
            buf_add(&message, buf_slice(&error.message));
            explained = true;
        } else if (options->renamed) {
            explain_by_rename(&check->request, change, &translation, options, &message);
        }
        enum fate fate = is_refusal && translation.takes_chat ? FATE_CHAT : change->fate;
        if (!translation.takes_chat || is_refusal || is_by_rule(&check->request, change) ||
            (fate == FATE_DROPPED && message.size))
            report(check,
                   (struct finding){kinds[fate], change->field, .message = buf_text(&message)});
        buf_free(&message);
    }
    if (!explained)
        report_invalid(check, &error);
    if (translated && options->renamed)
        report_rename_risks(check, &translation, options);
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
        chat_request_remove(&check.request, S("ideal")); /* the expected answer, for `compare` */
        struct policy policy = policy_apply_to(inspector->config, &check.request, ROUTE_RESPONSES);
        translate(&check, &policy.options.translation);
        report_unknown_fields(&check);
        for (struct slice labels = item->labels; labels.size;)
            report_name(&check, FINDING_LEFT_OFF, slice_take_until(&labels, '\0'));
        lint_schemas(&check);
    } else {
        report_invalid(&check, &error);
    }
    api_error_free(&error);
    chat_request_free(&check.request);
    buf_free(&check.schema_name);
    return check.schemas;
}
