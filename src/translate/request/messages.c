#include "translate/request/fields.h"
#include "translate/request/history.h"
#include "translate/request/parts.h"

enum { MAX_INSTRUCTIONS_LEN = 1048576 };

static const char BLANK_LINE[] = "\\n\\n";

/* A system, developer or user message. */
struct prompt_message {
    const json *role;
    const json *content;
    const json *name;
};

static bool read_prompt_message(struct history *h, const json *message,
                                struct prompt_message *prompt) {
    if (!READ_OBJECT(h->c, &h->path, message, {"role", STRING, &prompt->role},
                     {"content", STRING | ARRAY | REQUIRED, &prompt->content},
                     {"name", STRING, &prompt->name}))
        return false;
    if (json_is_empty(prompt->name))
        prompt->name = NULL;
    else if (!defer_to_template(h, AT_MEMBER(&h->path, "name")))
        emulated(h->c, AT_MEMBER(&h->path, "name"));
    return true;
}

static void open_prompt_message(struct history *h, const json *role, const char *more) {
    open_item(h, S("{\"type\":\"message\""));
    if (json_is(role, "system") && has_quirk(h->c, QUIRK_NO_SYSTEM_ROLE))
        json_put_text(h->c->json, "role", "developer");
    else
        json_put_value(h->c->json, "role", role);
    buf_add_text(h->c->json, more);
}

/* Writes each content part as a separate message, for a server whose Chat endpoint does the
 * same. */
static bool put_parts_as_messages(struct history *h, struct prompt_message prompt) {
    struct path at = {.parent = AT_MEMBER(&h->path, "content")};
    JSON_EACH(part, prompt.content) {
        open_prompt_message(h, prompt.role, ",\"content\":[");
        if (!put_part(h->c, &at, part, &prompt.name))
            return false;
        buf_add_text(h->c->json, "]}");
        at.index++;
    }
    return true;
}

static bool put_prompt_message(struct history *h, const json *message) {
    struct prompt_message prompt;
    if (!read_prompt_message(h, message, &prompt))
        return false;
    if (json_next(json_first(prompt.content)) && has_quirk(h->c, QUIRK_JOINS_PARTS))
        return put_parts_as_messages(h, prompt);
    open_prompt_message(h, prompt.role, "");
    bool ok =
        put_content(h->c, AT_MEMBER(&h->path, "content"), "content", prompt.content, prompt.name);
    json_close_object(h->c->json);
    return ok;
}

/* Writes an assistant's text. A message that has an id must have the full form of a Responses
 * output message, with `status` and a list of parts. */
static bool put_assistant_text(struct history *h, const json *content, const json *refusal) {
    struct context *c = h->c;
    struct slice id = put_reasoning_before(h, POSITION_TEXT);
    open_item(h, S("{\"type\":\"message\",\"role\":\"assistant\""));
    if (id.size) {
        json_put_escaped(c->json, "id", id);
        json_put_text(c->json, "status", "completed");
    }
    json_put_raw(c->json, "content",
                 id.size ? S("[{\"type\":\"output_text\",\"annotations\":[],\"text\":\"")
                         : S("\""));
    const char *separator = "";
    if (!add_content_text(c, AT_MEMBER(&h->path, "content"), content, &separator, ""))
        return false;
    separator = is_blank(content) ? "" : BLANK_LINE;
    add_content_text(c, AT_MEMBER(&h->path, "refusal"), refusal, &separator, "");
    buf_add_text(c->json, id.size ? "\"}]" : "\"");
    if (h->turn.record.phase != PHASE_NONE)
        json_put_text(c->json, "phase",
                      h->turn.record.phase == PHASE_ANSWER ? "final_answer" : "commentary");
    json_close_object(c->json);
    return true;
}

static bool put_assistant(struct history *h, const json *message) {
    struct context *c = h->c;
    const json *content;
    const json *refusal;
    const json *calls;
    const json *legacy_call;
    const json *audio;
    const json *reasoning;
    const json *other_reasoning;
    /* The last five members listed here appear in the proxy's own replies, which many clients send
     * back unchanged. */
    if (!READ_OBJECT(c, &h->path, message, {"role", STRING, UNUSED_VALUE},
                     {"content", STRING | ARRAY, &content}, {"tool_calls", ARRAY, &calls},
                     {"refusal", STRING, &refusal}, {"function_call", OBJECT, &legacy_call},
                     {"audio", ANY, &audio}, {"reasoning_content", ANY, &reasoning},
                     {"reasoning", ANY, &other_reasoning}, {"annotations", ANY, UNUSED_VALUE},
                     {"file_citations", ANY, UNUSED_VALUE}, {"images", ANY, UNUSED_VALUE}))
        return false;
    if (!json_is_empty(audio))
        refused(c, AT_MEMBER(&h->path, "audio"), "the Responses API cannot refer to earlier audio");
    if (json_is_empty(legacy_call))
        legacy_call = NULL;
    bool has_text = !is_blank(content) || !is_blank(refusal);
    const json *next = json_next(message);
    bool is_empty = !has_text && !json_first(calls) && !legacy_call;
    if (is_empty || json_next(json_first(content)) || !next || message_is_assistants(next))
        /* Empty, multi-part and adjacent assistant messages must be reshaped, and a final one is a
         * prefill of the answer. In each case a chat template could build a different prompt. */
        defer_to_template(h, &h->path);
    if ((h->run.calls == 0 || json_first(calls) || legacy_call) && !begin_turn_if_due(h))
        return false;
    if (!is_empty || message_is_assistants(next))
        put_echoed_reasoning(h, json_is_empty(reasoning) ? other_reasoning : reasoning);
    return (!has_text || put_assistant_text(h, content, refusal)) &&
           put_calls(h, calls, legacy_call);
}

static bool is_system(const json *role) {
    return json_is(role, "system") || json_is(role, "developer");
}

static bool put_message(struct history *h, const json *message) {
    const json *role = json_get(message, "role");
    bool is_past_run = h->path.index >= h->run.next_index;
    if (json_is(role, "assistant")) {
        if (is_past_run)
            begin_run(h, message);
        return put_assistant(h, message);
    }
    if (!is_past_run)
        return true; /* put_results_early() has written this result */
    if (json_is(role, "user") || is_system(role))
        return put_prompt_message(h, message);
    if (json_is(role, "tool"))
        return put_tool_result(h, message);
    if (json_is(role, "function"))
        return put_function_result(h, message);
    return expect_kind(h->c, &h->path, message, OBJECT | REQUIRED) &&
           invalid_name(h->c, AT_MEMBER(&h->path, "role"), role,
                        "'system', 'developer', 'user', 'assistant', 'tool' or 'function'");
}

static bool yields_an_item(const json *message) {
    return !message_is_assistants(message) || !is_blank(json_get(message, "content")) ||
           !json_is_empty(json_get(message, "refusal")) ||
           !json_is_empty(json_get(message, "tool_calls")) ||
           !json_is_empty(json_get(message, "function_call"));
}

/* An upper bound on the length that `text` adds to `instructions`, with a separator after each
 * piece. */
static size_t joined_length(const json *text) {
    size_t length = json_escaped(text).size ? json_escaped(text).size + 2 : 0;
    JSON_EACH(part, text)
        length += json_escaped(json_get(part, "text")).size + 2;
    return length;
}

/* The first message that goes to `input`. The system messages before it become `instructions`. */
static const json *find_input(const struct context *c, const json *messages) {
    const json *first = json_first(messages);
    if (json_is(get_format_type(c), "json_object"))
        return first; /* JSON mode requires the word "json" in `input` itself */
    const json *input = first;
    size_t length = joined_length(get_field(c, "instructions"));
    for (; is_system(json_get(input, "role")); input = json_next(input)) {
        const json *content = json_get(input, "content");
        length += joined_length(json_get(input, "name")) + joined_length(content);
        if (!is_plain_text(content) || length > MAX_INSTRUCTIONS_LEN + 2)
            return first;
    }
    bool is_one_system_text = json_next(first) == input &&
                              json_is(json_get(first, "role"), "system") &&
                              json_escaped(json_get(first, "content")).size;
    if (input != first && !is_one_system_text && has_quirk(c, QUIRK_CHAT_TEMPLATE))
        return first;
    for (const json *message = input; message; message = json_next(message))
        if (yields_an_item(message))
            return input;
    return first;
}

static bool put_instructions(struct history *h, const json *messages, const json *input) {
    struct context *c = h->c;
    const json *extra = get_field(c, "instructions");
    const char *const opening = ",\"instructions\":\"";
    const char *separator = opening;
    add_content_text(c, AT_FIELD("instructions"), extra, &separator, BLANK_LINE);
    for (const json *message = json_first(messages); message != input;
         message = json_next(message)) {
        struct prompt_message prompt;
        if (!read_prompt_message(h, message, &prompt))
            return false;
        add_content_text(c, &h->path, prompt.name, &separator, ": ");
        if (!add_content_text(c, AT_MEMBER(&h->path, "content"), prompt.content, &separator,
                              BLANK_LINE))
            return false;
        if (separator != opening)
            separator = BLANK_LINE;
        h->path.index++;
    }
    c->out->has_instructions = separator != opening || has_quirk(c, QUIRK_NEEDS_INSTRUCTIONS);
    if (c->out->has_instructions)
        buf_add_text(c->json, separator == opening ? ",\"instructions\":\"\"" : "\"");
    return true;
}

static bool put_conversation(struct history *h, const json *messages) {
    const json *input = find_input(h->c, messages);
    if (!put_instructions(h, messages, input))
        return false;
    json_open_array(h->c->json, "input");
    for (; input; input = json_next(input), h->path.index++) {
        if (!put_message(h, input))
            return false;
        /* Chat accepts a function_call with no result; Responses needs one, so add an empty one. */
        if (h->legacy_call_open && !json_is(json_get(json_next(input), "role"), "function"))
            put_legacy_result(h, NULL);
    }
    json_close_array(h->c->json);
    return true;
}

bool translate_messages(struct context *c) {
    const struct path *path = AT_FIELD("messages");
    const json *messages = get_field(c, "messages");
    if (!expect_kind(c, path, messages, ARRAY | REQUIRED))
        return false;
    if (json_is_empty(messages))
        return invalid(c, path, "expected at least one message");
    struct history h = {.c = c, .path = {.parent = path}, .call_ids = {.arena = &c->scratch}};
    if (put_conversation(&h, messages))
        return true;
    /* A chat template may take messages that OpenAI calls invalid, such as one with a custom role
     * or a tool result with no id. So let the server's Chat endpoint judge the messages. */
    if (has_quirk(c, QUIRK_CHAT_TEMPLATE) && has_last_resort(c->request, c->options)) {
        changes_note(&c->out->changes, S("messages"), FATE_REFUSED);
        c->out->untranslatable = c->out->needs_chat = true;
    }
    return false;
}
