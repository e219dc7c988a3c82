#include "translate/reply/items.h"

#include "base/hash.h"
#include "translate/carry/carry.h"
#include "json/write.h"

/* An event is always about a recent item, so a search looks at only LOOK_BACK of them. */
enum { LOOK_BACK = 512, IDS_TRIED = 4 };

static uint64_t hash_id(const json *id) {
    return json_escaped(id).size ? hash_quick(0, json_escaped(id)) : 0;
}

/* xAI labels the searches that it runs itself as custom calls. */
static bool is_client_custom_call(struct items *items, const json *call) {
    struct slice name = json_text(items->context.scratch, json_get(call, "name"));
    return name.size == 0 || name_set_has(&items->context.spec->custom_tools, name) ||
           (!items->context.spec->server_tools && !slice_starts_with(name, "x_"));
}

static enum item_kind kind_of(struct items *items, const json *value) {
    const json *type = json_get(value, "type");
    if (json_is(type, "message"))
        return ITEM_MESSAGE;
    if (json_is(type, "reasoning"))
        return ITEM_REASONING;
    if (json_is(type, "function_call") || json_is(type, "computer_call") ||
        (json_is(type, "custom_tool_call") && is_client_custom_call(items, value)))
        return ITEM_CALL;
    return ITEM_OTHER;
}

static struct item *add(struct items *items, enum item_kind kind, int64_t output_index,
                        uint64_t id_hash) {
    size_t index = 0;
    items->has_reasoning |= kind == ITEM_REASONING;
    if (kind == ITEM_MESSAGE)
        index = items->messages++;
    else if (kind == ITEM_REASONING)
        index = items->messages || items->calls ? POSITION_BEFORE_CALL + items->calls
                                                : POSITION_BEFORE_TEXT;
    VEC_PUSH(&items->list,
             (struct item){
                 .kind = kind, .output_index = output_index, .id_hash = id_hash, .index = index});
    return VEC_LAST(&items->list);
}

/* How well an event matches an item. Copilot changes ids between events, llama.cpp gives no
 * index, and some servers give every item the same index or the same id. */
enum match { NO_MATCH, BY_POSITION, BY_ID, CERTAIN };

static enum match rate_match(const struct item *item, int64_t output_index, uint64_t id_hash) {
    bool same_index = item->output_index == output_index;
    bool have_ids = id_hash && item->id_hash;
    if (have_ids && item->id_hash == id_hash)
        return same_index || output_index < 0 ? CERTAIN : BY_ID;
    if (output_index < 0)
        return item->done || have_ids ? NO_MATCH : BY_POSITION;
    return same_index && !(item->done && have_ids) ? BY_POSITION : NO_MATCH;
}

/* The item that an event is about. If there is none, it is added if `may_add`. */
static struct item *find(struct items *items, const json *event, const json *id,
                         enum item_kind kind, bool may_add) {
    int64_t output_index = json_int(json_get(event, "output_index"), -1);
    uint64_t id_hash = hash_id(id);
    struct item *found = NULL;
    enum match best = NO_MATCH;
    for (size_t back = 0; best != CERTAIN && back < MIN(items->list.count, LOOK_BACK); back++) {
        struct item *item = VEC_LAST(&items->list) - back;
        bool fits = item->kind == kind || (kind == ITEM_CALL && item->kind == ITEM_OTHER);
        enum match match = fits ? rate_match(item, output_index, id_hash) : NO_MATCH;
        if (match > best) {
            best = match;
            found = item;
        }
    }
    return found || !may_add ? found : add(items, kind, output_index, id_hash);
}

static void announce_call(struct items *items, struct item *item, const json *value,
                          struct slice name) {
    const json *id = json_get(value, "call_id");
    if (json_is_empty(id) && item->done)
        id = json_get(value, "id");
    if (item->announced || (!item->done && (name.size == 0 || json_is_empty(id))))
        return;
    item->announced = true;
    item->index = items->calls++;
    turn_pass(items->context.stage,
              &(struct turn_event){.kind = TURN_CALL,
                                   .custom = item->custom,
                                   .index = item->index,
                                   .text = name,
                                   .label = json_text(items->context.scratch, id)});
}

/* Reads what an item has from its first event on: a message's phase, or a call's name and id. */
static void read_item_header(struct items *items, struct item *item, const json *value) {
    const json *phase = json_get(value, "phase");
    const json *type = json_get(value, "type");
    if (json_is_set(phase))
        item->phase = json_is(phase, "commentary") ? PHASE_COMMENTARY : PHASE_ANSWER;
    if (item->kind == ITEM_CALL && !item->announced && !json_is(type, "computer_call")) {
        item->custom = json_is(type, "custom_tool_call");
        announce_call(items, item, value,
                      json_text(items->context.scratch, json_get(value, "name")));
    }
}

static void finish_parts(struct items *items, struct item *item, const json *parts,
                         enum channel channel) {
    struct progress at = {0};
    struct progress refusal_at = {0};
    JSON_EACH(part, json_kind(parts) == JSON_ARRAY ? parts : NULL) {
        const json *type = json_get(part, "type");
        if (channel == CHANNEL_TEXT && json_is(type, "refusal"))
            channel_finish_part(&items->context, item, CHANNEL_REFUSAL, part, &refusal_at);
        else if (channel != CHANNEL_TEXT || !json_is(type, "reasoning_text"))
            channel_finish_part(&items->context, item, channel, part, &at);
    }
}

static void finish_computer_call(struct items *items, struct item *item, const json *value) {
    if (item->announced)
        return;
    struct buf arguments = {0};
    json_open_object(&arguments, NULL);
    json_put_members_except(&arguments, value, COMPUTER_CALL_IDENTITY);
    json_close_object(&arguments);
    announce_call(items, item, value, S(COMPUTER_FUNCTION));
    turn_pass(items->context.stage, &(struct turn_event){.kind = TURN_ARGUMENTS,
                                                         .index = item->index,
                                                         .text = buf_slice(&arguments)});
    buf_free(&arguments);
}

/* Passes on a reasoning item in the form in which it will be sent back. Its id is left out, because
 * the upstream would then require ids on the items after it too. */
static void announce_reasoning(struct items *items, struct item *item, const json *value) {
    const json *encrypted = json_get(value, "encrypted_content");
    const json *content = json_get(value, "content");
    const json *summary = json_get(value, "summary");
    if (item->announced || (json_is_empty(encrypted) && json_is_empty(content)))
        return;
    item->announced = true;
    if (!items->context.spec->client_tools)
        return;
    struct buf text = {0};
    buf_add_text(&text, "{\"type\":\"reasoning\"");
    json_put_raw(&text, "summary", json_is_set(summary) ? json_raw(summary) : S("[]"));
    json_put_value(&text, "content", json_is_empty(content) ? NULL : content);
    json_put_value(&text, "encrypted_content", json_is_empty(encrypted) ? NULL : encrypted);
    json_put_value(&text, "format", json_get(value, "format")); /* OpenRouter's */
    json_put_value(&text, "signature", json_get(value, "signature"));
    json_close_object(&text);
    turn_pass(items->context.stage, &(struct turn_event){.kind = TURN_REASONING_ITEM,
                                                         .index = item->index,
                                                         .text = buf_slice(&text)});
    buf_free(&text);
}

/* The item's type if the client would have to act on it and Chat cannot express it, or NULL. */
static const char *inexpressible_type(const json *value) {
    static const char *const always[] = {"local_shell_call", "apply_patch_call",
                                         "mcp_approval_request", NULL};
    const json *type = json_get(value, "type");
    if (json_is(type, "tool_search_call") && json_is(json_get(value, "execution"), "client"))
        return "tool_search_call";
    bool is_local = json_is(json_get(json_get(value, "environment"), "type"), "local");
    return is_local && json_is(type, "shell_call") ? "shell_call" : json_one_of(type, always);
}

static void finish_other(struct items *items, struct item *item, const json *value) {
    const json *type = json_get(value, "type");
    struct slice image = json_escaped(json_get(value, "result"));
    if (!items->inexpressible)
        items->inexpressible = inexpressible_type(value);
    if (json_is(type, "image_generation_call") && image.size && !item->announced) {
        item->announced = true;
        turn_pass(items->context.stage,
                  &(struct turn_event){.kind = TURN_IMAGE,
                                       .text = image,
                                       .label = json_escaped(json_get(value, "output_format"))});
    }
}

static void pass_item(struct items *items, const struct item *item, const json *value) {
    turn_pass(items->context.stage,
              &(struct turn_event){.kind = TURN_ITEM,
                                   .index = (size_t)(item - items->list.items),
                                   .size = item->kind,
                                   .source = value});
}

static void finish_item(struct items *items, struct item *item, const json *value) {
    item->done = true;
    pass_item(items, item, value);
    read_item_header(items, item, value);
    switch (item->kind) {
    case ITEM_MESSAGE:
        finish_parts(items, item, json_get(value, "content"), CHANNEL_TEXT);
        break;
    case ITEM_REASONING:
        finish_parts(items, item, json_get(value, "content"), CHANNEL_REASONING);
        finish_parts(items, item, json_get(value, "summary"), CHANNEL_SUMMARY);
        announce_reasoning(items, item, value);
        break;
    case ITEM_CALL:
        if (json_is(json_get(value, "type"), "computer_call"))
            finish_computer_call(items, item, value);
        else
            channel_finish_part(&items->context, item, CHANNEL_ARGUMENTS, value,
                                &(struct progress){0});
        break;
    case ITEM_OTHER:
        finish_other(items, item, value);
    }
}

void items_added(struct items *items, const json *event) {
    const json *value = json_get(event, "item");
    int64_t output_index = json_int(json_get(event, "output_index"), -1);
    read_item_header(
        items, add(items, kind_of(items, value), output_index, hash_id(json_get(value, "id"))),
        value);
}

void items_done(struct items *items, const json *event) {
    const json *value = json_get(event, "item");
    finish_item(items, find(items, event, json_get(value, "id"), kind_of(items, value), true),
                value);
}

struct item *items_find_for_channel(struct items *items, const json *event, enum channel channel) {
    const json *id = json_get(event, "item_id");
    if (channel == CHANNEL_TEXT || channel == CHANNEL_REFUSAL)
        return find(items, event, id, ITEM_MESSAGE, true);
    if (channel == CHANNEL_REASONING || channel == CHANNEL_SUMMARY)
        return find(items, event, id, ITEM_REASONING, true);
    struct item *call = find(items, event, id, ITEM_CALL, false);
    return call && call->kind == ITEM_CALL && call->announced ? call : NULL;
}

/* Whether the final output kept the id of any streamed item of this kind. */
static bool ids_are_stable(const struct items *items, size_t streamed, const json *output,
                           enum item_kind kind) {
    size_t tried = 0;
    for (size_t at = 0; at < streamed && tried < IDS_TRIED; at++) {
        const struct item *item = &items->list.items[at];
        if (item->kind != kind || !item->id_hash)
            continue;
        tried++;
        JSON_EACH(value, output)
            if (hash_id(json_get(value, "id")) == item->id_hash)
                return true;
    }
    return false;
}

/* The state of pairing the final output's items of one kind with the streamed ones: by id if the
 * server kept its ids, and otherwise in order. */
struct pairing {
    size_t next; /* where the search begins */
    bool decided;
    bool by_id;
};

static struct item *pair(struct items *items, size_t streamed, struct pairing *pairing,
                         const json *output, enum item_kind kind, uint64_t id_hash) {
    if (!pairing->decided)
        *pairing = (struct pairing){0, true, ids_are_stable(items, streamed, output, kind)};
    for (size_t at = pairing->next; at < MIN(streamed, pairing->next + LOOK_BACK); at++) {
        struct item *item = &items->list.items[at];
        bool matches = item->kind == kind && (!pairing->by_id || item->id_hash == id_hash);
        if (at == pairing->next && (matches || item->kind != kind))
            pairing->next++;
        else if (matches && at - pairing->next > LOOK_BACK / 2)
            pairing->next = at - LOOK_BACK / 2; /* skip items that the final output lacks */
        if (matches)
            return item;
    }
    return NULL;
}

void items_finish(struct items *items, const json *output) {
    size_t streamed = items->list.count;
    struct pairing pairings[ITEM_OTHER + 1] = {{0}};
    JSON_EACH(value, output) {
        enum item_kind kind = kind_of(items, value);
        uint64_t id_hash = streamed ? hash_id(json_get(value, "id")) : 0;
        struct item *item = pair(items, streamed, &pairings[kind], output, kind, id_hash);
        finish_item(items, item ? item : add(items, kind, -1, id_hash), value);
    }
    VEC_EACH(item, &items->list)
        if (!item->done)
            pass_item(items, item, NULL);
    VEC_EACH(item, &items->list)
        if (item->kind == ITEM_REASONING && !item->announced)
            turn_pass(items->context.stage, &(struct turn_event){.kind = TURN_REASONING_ITEM});
}
