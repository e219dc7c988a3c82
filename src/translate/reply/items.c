#include "translate/reply/items.h"

#include "base/hash.h"
#include "json/write.h"

/* Whether a custom call is for the client to run. xAI reports its own searches as custom calls. */
static bool is_client_custom_call(struct items *items, const json *call) {
    struct slice name = json_text(items->context.scratch, json_get(call, "name"));
    return name.size == 0 || map_find(items->context.spec->custom_tools, 0, name) ||
           (!items->context.spec->server_tools && !slice_starts_with(name, "x_"));
}

enum item_kind items_kind_of(struct items *items, const json *value) {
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

struct item *items_add(struct items *items, enum item_kind kind, int64_t output_index,
                       uint64_t id_hash) {
    size_t index = kind == ITEM_MESSAGE ? items->messages++ : 0;
    items->has_reasoning |= kind == ITEM_REASONING;
    return item_list_add(&items->list, (struct item){.kind = kind,
                                                     .output_index = output_index,
                                                     .id_hash = id_hash,
                                                     .index = index});
}

/* The item that an event refers to. If there is none, adds one if `may_add`, or else returns
 * NULL. */
static struct item *find(struct items *items, const json *event, const json *id,
                         enum item_kind kind, bool may_add) {
    int64_t output_index = json_int(json_get(event, "output_index"), -1);
    uint64_t id_hash = item_id_hash(id);
    struct item *found = item_list_find(&items->list, kind, output_index, id_hash);
    return found || !may_add ? found : items_add(items, kind, output_index, id_hash);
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
    item->name_hash = hash_quick(0, name);
    struct slice clients_name = name;
    if (slice_take_suffix(&clients_name, RESERVED_NAME_SUFFIX) &&
        map_find(items->context.spec->renamed_functions, 0, clients_name))
        name = clients_name;
    turn_pass(items->context.stage,
              &(struct turn_event){.kind = TURN_CALL,
                                   .custom = item->custom,
                                   .index = item->index,
                                   .text = name,
                                   .label = json_text(items->context.scratch, id)});
}

/* Reads the members that are known from an item's first event onwards: a message's phase, or a
 * call's name and id. */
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

/* Returns the item's type if the client must act on it but Chat cannot express it; else NULL. */
static const char *inexpressible_type(const json *value) {
    static const char *const always[] = {"local_shell_call", "apply_patch_call",
                                         "mcp_approval_request", NULL};
    static const char *const if_client_runs[] = {"tool_search_call", "video_read_call",
                                                 "video_metadata_call", "shell_call", NULL};
    const json *type = json_get(value, "type");
    bool is_local = json_is(json_get(json_get(value, "environment"), "type"), "local");
    const char *name = json_one_of(type, always);
    if (!name && (is_local || json_is(json_get(value, "execution"), "client")))
        name = json_one_of(type, if_client_runs);
    return name;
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
                                   .index = (size_t)(item - items->list.all.items),
                                   .item_kind = item->kind,
                                   .source = value});
}

bool message_is_blank(const json *value) {
    JSON_EACH(part, json_get(value, "content")) {
        enum channel channel = channel_of_message_part(part);
        if (channel != CHANNEL_REASONING && channel_has_text(channel, false, part))
            return false;
    }
    return true;
}

/* finish_message() and finish_call() return whether `value` is a complete copy of the item, rather
 * than a blank one. */
static bool finish_message(struct items *items, struct item *item, const json *value) {
    bool blank = message_is_blank(value);
    channel_finish(&items->context, item, CHANNEL_TEXT, json_get(value, "content"), blank);
    channel_finish(&items->context, item, CHANNEL_REFUSAL, json_get(value, "content"), blank);
    return !blank;
}

static bool finish_call(struct items *items, struct item *item, const json *value) {
    if (json_is(json_get(value, "type"), "computer_call")) {
        finish_computer_call(items, item, value);
        return true;
    }
    struct slice name = json_text(items->context.scratch, json_get(value, "name"));
    bool blank = !channel_has_text(CHANNEL_ARGUMENTS, item->custom, value);
    if (name.size)
        item->contradicted = hash_quick(0, name) != item->name_hash;
    channel_finish(&items->context, item, CHANNEL_ARGUMENTS, value, blank);
    return !blank || item->primary.sent.bytes == 0;
}

void items_finish_item(struct items *items, struct item *item, const json *value,
                       enum whole_source source) {
    struct item_context *c = &items->context;
    bool is_whole = false;
    item->done = true;
    pass_item(items, item, value);
    read_item_header(items, item, value);
    switch (item->kind) {
    case ITEM_MESSAGE:
        is_whole = finish_message(items, item, value);
        break;
    case ITEM_REASONING:
        channel_finish(c, item, CHANNEL_REASONING, json_get(value, "content"), false);
        channel_finish(c, item, CHANNEL_SUMMARY, json_get(value, "summary"), false);
        break;
    case ITEM_CALL:
        is_whole = finish_call(items, item, value);
        break;
    case ITEM_OTHER:
        finish_other(items, item, value);
    }
    if (is_whole)
        item->whole_source = source;
    if (source == WHOLE_IN_DONE_EVENT && !c->spec->stream && (is_whole || !item->whole_source))
        item->done_value = arena_copy(&c->kept, json_raw(value));
}

static void open_message_part(struct items *items, struct item *item, int64_t index,
                              const json *part) {
    enum channel channel = channel_of_message_part(part);
    if (channel != CHANNEL_REASONING)
        channel_open_part(&items->context, item, channel, index, part);
}

void items_added(struct items *items, const json *event) {
    const json *value = json_get(event, "item");
    struct item *item =
        items_add(items, items_kind_of(items, value), json_int(json_get(event, "output_index"), -1),
                  item_id_hash(json_get(value, "id")));
    read_item_header(items, item, value);
    if (item->kind == ITEM_CALL && item->announced)
        channel_open_part(&items->context, item, CHANNEL_ARGUMENTS, 0, value);
    int64_t index = 0;
    JSON_EACH(part, item->kind == ITEM_MESSAGE ? json_get(value, "content") : NULL)
        open_message_part(items, item, index++, part);
}

void items_part_added(struct items *items, const json *event) {
    const json *part = json_get(event, "part");
    bool is_of_message = json_is(json_get(part, "type"), "output_text") ||
                         json_is(json_get(part, "type"), "refusal");
    if (is_of_message && channel_has_text(channel_of_message_part(part), false, part))
        open_message_part(items, items_find_for_channel(items, event, CHANNEL_TEXT),
                          json_int(json_get(event, "content_index"), 0), part);
}

struct item *items_done(struct items *items, const json *event) {
    const json *value = json_get(event, "item");
    struct item *item =
        find(items, event, json_get(value, "id"), items_kind_of(items, value), true);
    items_finish_item(items, item, value, WHOLE_IN_DONE_EVENT);
    return item;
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

void items_end(struct items *items) {
    VEC_EACH(item, &items->list.all) {
        if (item->done)
            continue;
        pass_item(items, item, NULL);
        channel_flush(&items->context, item,
                      item->kind == ITEM_CALL ? CHANNEL_ARGUMENTS : CHANNEL_TEXT);
        channel_flush(&items->context, item, CHANNEL_REFUSAL);
    }
}

enum agreement item_agreement(const struct item *item) {
    if (item->kind == ITEM_REASONING)
        return AGREES; /* reasoning is not part of the answer */
    return item->contradicted ? DISAGREES : MAX(item->primary.agreement, item->secondary.agreement);
}

size_t items_held(const struct items *items) {
    return item_list_held(&items->list) + items->context.kept.held;
}

void items_free(struct items *items) {
    item_list_free(&items->list);
    arena_free(&items->context.kept);
}
