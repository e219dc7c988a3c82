#include "translate/carry/identity.h"

void turn_add_text(struct turn_identity *turn, struct slice text) {
    uint64_t hash = turn->text_hash;
    for (size_t at = 0; at < text.size; at++)
        if ((unsigned char)text.data[at] > ' ')
            hash = (hash ^ (unsigned char)text.data[at]) * 0x100000001b3U; /* FNV-1a */
    turn->text_hash = hash;
}

bool message_is_assistants(const json *message) {
    return json_is(json_get(message, "role"), "assistant");
}

static void read_call(struct turn_identity *turn, const json *id, const json *body, bool in_full,
                      struct arena *arena) {
    struct call_identity call = {json_text(arena, id), json_text(arena, json_get(body, "name")),
                                 S("")};
    if (in_full) {
        const json *arguments = json_get(body, "arguments");
        call.arguments = json_text(arena, arguments ? arguments : json_get(body, "input"));
    }
    VEC_PUSH(&turn->calls, call);
}

static void read_text(struct turn_identity *turn, const json *message, struct arena *arena) {
    const json *content = json_get(message, "content");
    turn_add_text(turn, json_text(arena, content));
    JSON_EACH(part, content) {
        const json *text = json_get(part, "text");
        turn_add_text(turn, json_text(arena, text ? text : json_get(part, "refusal")));
    }
    turn_add_text(turn, json_text(arena, json_get(message, "refusal")));
}

const json *turn_read(struct turn_identity *turn, const json *first, bool in_full,
                      struct arena *arena) {
    turn->calls.count = 0;
    turn->text_hash = 0;
    const json *message = first;
    do {
        const json *legacy_call = json_get(message, "function_call");
        if (!json_is_empty(legacy_call))
            read_call(turn, NULL, legacy_call, in_full, arena);
        JSON_EACH(call, json_get(message, "tool_calls")) {
            const json *function = json_get(call, "function");
            read_call(turn, json_get(call, "id"),
                      json_is_set(function) ? function : json_get(call, "custom"), in_full, arena);
        }
        if (in_full && turn->calls.count == 0)
            read_text(turn, message, arena);
        message = json_next(message);
    } while (message_is_assistants(message));
    return message;
}
