#include "translate/carry/identity.h"

/* A random id of 24 letters and digits fails these about twice in a million. Counters and times
 * have few changes between digits, small letters and capitals, and padded ones few symbols. */
enum { MIN_CHARACTERS = 20, MIN_SYMBOLS = 10, MIN_CLASS_CHANGES = 4, MAX_EXAMINED = 128 };

enum character_class { CLASS_OTHER, CLASS_DIGIT, CLASS_SMALL, CLASS_CAPITAL };

static enum character_class class_of(unsigned char c) {
    return (c - '0' + 0U < 10) * CLASS_DIGIT + (c - 'a' + 0U < 26) * CLASS_SMALL +
           (c - 'A' + 0U < 26) * CLASS_CAPITAL;
}

struct variety {
    size_t characters;
    size_t symbols;
    size_t class_changes;
    bool seen[256];
};

static bool is_enough(const struct variety *variety) {
    return variety->characters >= MIN_CHARACTERS && variety->symbols >= MIN_SYMBOLS &&
           variety->class_changes >= MIN_CLASS_CHANGES;
}

static void add_variety(struct variety *variety, struct slice text) {
    enum character_class previous = CLASS_OTHER;
    for (size_t at = 0; at < MIN(text.size, MAX_EXAMINED) && !is_enough(variety); at++) {
        unsigned char c = (unsigned char)text.data[at];
        enum character_class class = class_of(c);
        bool counts = class != CLASS_OTHER;
        variety->characters += counts;
        variety->symbols += counts & !variety->seen[c];
        variety->class_changes += counts & (previous != CLASS_OTHER) & (class != previous);
        variety->seen[c] = true;
        previous = class;
    }
}

bool call_is_unguessable(const struct call_identity *call) {
    struct slice id = call->id;
    if (id.size < MIN_CHARACTERS)
        return false;
    const char *name =
        call->name.size ? memmem(id.data, id.size, call->name.data, call->name.size) : NULL;
    size_t before_name = name ? (size_t)(name - id.data) : id.size;
    struct variety variety = {0};
    add_variety(&variety, slice_head(id, before_name));
    add_variety(&variety, slice_skip(id, before_name + call->name.size));
    return is_enough(&variety);
}

bool turn_is_unguessable(const struct turn_identity *turn) {
    VEC_EACH(call, &turn->calls)
        if (call_is_unguessable(call))
            return true;
    return false;
}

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
