/* Experiments on function calling. */
#include "migrate/probe/experiments.h"

#include "json/write.h"

#define TOOL(name, description)                                                                    \
    "{\"type\":\"function\",\"function\":{\"name\":\"" name "\",\"description\":\"" description    \
    "\",\"parameters\":{\"type\":\"object\",\"properties\":{\"shelf\":{\"type\":\"integer\"}},"    \
    "\"required\":[\"shelf\"]}}}"
#define TOOLS                                                                                      \
    "\"tools\":[" TOOL("get_fruit", "Says which fruit is on a shelf") "," TOOL(                    \
        "count_jars", "Counts the jars on a shelf") "]"

/* The arithmetic gives a reasoning model something to reason about before its call. */
#define TASK "Which fruit is on shelf number 17 times 23, less 380? Use the tool, then tell me."

struct evidence try_named_tool(struct experiments *e) {
    const struct answer *answer =
        ASK(e, "Say hello.",
            .fields = TOOLS
            ",\"tool_choice\":{\"type\":\"function\",\"function\":{\"name\":\"count_jars\"}}");
    JSON_EACH(call, answer->tool_calls)
        if (!json_is(json_get(call, "name"), "count_jars"))
            return absent(answer, "The model called another tool.");
    if (json_first(answer->tool_calls))
        return seen(answer, "The model called that tool, though the prompt needed none.");
    if (answer->hit_limit)
        return unclear(answer, "The reply reached the token limit without a call.");
    return answer->text.size ? absent(answer, "The reply ended without a call.") : no_text(answer);
}

struct evidence try_tool_call(struct experiments *e) {
    const struct answer *answer = ASK(e, TASK, .fields = TOOLS);
    if (!json_first(answer->tool_calls))
        return unclear(answer, "The tools were accepted, but the model called none.");
    e->tool_call = answer;
    return seen(answer, "The model called a tool.");
}

/* Writes the conversation: the task, the assistant's `message`, and a result for each call. */
static void put_conversation(struct buf *out, const json *message) {
    json_open_array(out, NULL);
    json_put_raw(out, NULL, S("{\"role\":\"user\",\"content\":\"" TASK "\"}"));
    json_put_compact(out, NULL, message);
    JSON_EACH(call, json_get(message, "tool_calls")) {
        json_open_object(out, NULL);
        json_put_text(out, "role", "tool");
        json_put_value(out, "tool_call_id", json_get(call, "id"));
        json_put_text(out, "content", "kumquat");
        json_close_object(out);
    }
    json_close_array(out);
}

struct evidence try_tool_result(struct experiments *e) {
    struct slice stand_in =
        S("{\"role\":\"assistant\",\"tool_calls\":[{\"id\":\"call12345\",\"type\":\"function\","
          "\"function\":{\"name\":\"get_fruit\",\"arguments\":\"{\\\"shelf\\\":11}\"}}]}");
    const json *choices = e->tool_call ? json_get(e->tool_call->body, "choices") : NULL;
    const json *own = json_get(json_first(choices), "message");
    struct arena arena = {0};
    struct buf messages = {0};
    put_conversation(&messages, own ? own : json_parse(&arena, stand_in, NULL));
    const struct answer *answer = e->tool_result =
        ASK(e, .messages = buf_text(&messages), .fields = TOOLS);
    buf_free(&messages);
    arena_free(&arena);
    if (slice_contains_nocase(answer->text, "kumquat"))
        return seen(answer, "The model repeated the tool's result.");
    return unclear(answer, "The request was accepted, but the model did not repeat the result.");
}

struct evidence try_carried_reasoning(struct experiments *e) {
    const struct answer *call = e->tool_call;
    const struct answer *answer = e->tool_result;
    if (!call || !answer || !answer->ok)
        return unclear(NULL, "There was no whole tool loop to look at.");
    if (call->outcome.route == ROUTE_CHAT || answer->outcome.route == ROUTE_CHAT)
        return unclear(NULL, "The tool loop took the Chat endpoint, where nothing is carried.");
    const struct carry_report *carry = &answer->outcome.carry;
    if (carry->turns[RECALL_REJECTED] || carry->turns[RECALL_WITHHELD])
        return absent(answer,
                      "The server rejected the reasoning, so the proxy left the reasoning out.");
    for (enum discard_reason reason = 0; reason < DISCARD_REASON_COUNT; reason++)
        if (carry->discarded[reason])
            return absent(answer, "The reasoning was sent back, but the server discarded it.");
    if (carry->turns[RECALL_RESTORED])
        return seen(answer, "The server accepted the reasoning with the tool's result.");
    if (!call->reasoning.size && json_int(json_get(call->usage, "reasoning"), 0) <= 0)
        return unclear(NULL, "The model showed no reasoning before its call.");
    return absent(answer, "The model reasoned, but no reasoning was sent back with the result.");
}
