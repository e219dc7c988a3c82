#include "translate/reply/channel.h"
#include "translate/reply/filters.h"
#include "json/write.h"

struct output_item {
    enum item_kind kind;
    bool is_whole; /* `id` is set, and for a reasoning item `json` too */
    struct slice id;
    struct buf json;
};

struct recorder {
    struct turn_stage stage;
    struct carry *carry;
    bool legacy; /* legacy `functions`: the client sees only the first call, and not its id */
    bool uses_all_turns;
    bool is_too_large;
    enum phase phase;
    struct turn_identity identity;
    VEC(struct output_item) items; /* in the order of the output */
    VEC(struct buf) arguments;     /* the arguments of each of `identity.calls` */
    struct arena arena;            /* holds ids and names */
};

/* Counts `text` towards the turn's size. Returns the text, or nothing once the turn is too large to
 * be stored. */
static struct slice admit(struct recorder *recorder, struct slice text) {
    recorder->is_too_large |= recorder->stage.kept + text.size > MAX_RECORD_SIZE / 2;
    if (recorder->is_too_large)
        return S("");
    recorder->stage.kept += text.size;
    return text;
}

static struct slice hold(struct recorder *recorder, struct slice text) {
    return arena_copy(&recorder->arena, admit(recorder, text));
}

/* Saves a reasoning item in the form in which later requests will send it. Returns false if the
 * item has nothing that the model could use. */
static bool hold_reasoning(struct recorder *recorder, struct output_item *item, const json *value) {
    const json *encrypted = json_get(value, "encrypted_content");
    const json *content = json_get(value, "content");
    const json *summary = json_get(value, "summary");
    if (json_is_empty(encrypted) && json_is_empty(content))
        return false;
    struct buf *text = &item->json;
    buf_add_text(text, "{\"type\":\"reasoning\"");
    json_put_raw(text, "summary", json_is_set(summary) ? json_raw(summary) : S("[]"));
    json_put_value(text, "content", json_is_empty(content) ? NULL : content);
    json_put_value(text, "encrypted_content", json_is_empty(encrypted) ? NULL : encrypted);
    /* OpenRouter adds `format` and `signature`. */
    json_put_value(text, "format", json_get(value, "format"));
    json_put_value(text, "signature", json_get(value, "signature"));
    json_close_object(text);
    if (admit(recorder, buf_slice(text)).size == 0)
        buf_free(text);
    return true;
}

static void take_item(struct recorder *recorder, const struct turn_event *event) {
    while (recorder->items.count <= event->index)
        VEC_PUSH(&recorder->items, (struct output_item){.kind = ITEM_OTHER});
    struct output_item *item = &recorder->items.items[event->index];
    item->kind = (enum item_kind)event->item_kind;
    if (item->is_whole || !event->source ||
        (item->kind == ITEM_REASONING && !hold_reasoning(recorder, item, event->source)))
        return;
    item->is_whole = true;
    item->id = hold(recorder, json_escaped(json_get(event->source, "id")));
}

static void take_call(struct recorder *recorder, const struct turn_event *event) {
    if (recorder->legacy && event->index > 0)
        return;
    struct slice id = hold(recorder, recorder->legacy ? S("") : event->label);
    VEC_PUSH(&recorder->identity.calls,
             (struct call_identity){id, hold(recorder, event->text), S("")});
    VEC_PUSH(&recorder->arguments, (struct buf){0});
}

static void take_arguments(struct recorder *recorder, const struct turn_event *event) {
    if (event->index >= recorder->arguments.count || !carry_can_use_digest(recorder->carry))
        return;
    struct buf *arguments = &recorder->arguments.items[event->index];
    buf_add(arguments, admit(recorder, event->text));
    recorder->identity.calls.items[event->index].arguments = buf_slice(arguments);
}

static struct record header_of(const struct recorder *recorder) {
    struct record record = {.phase = recorder->phase};
    size_t calls = 0;
    bool only_calls_follow = true;
    VEC_EACH(item, &recorder->items) {
        calls += item->kind == ITEM_CALL;
        only_calls_follow &= item->kind == ITEM_CALL || (item->kind == ITEM_REASONING &&
                                                         calls < recorder->identity.calls.count);
        /* If one item is unusable, all are: partial reasoning would be rejected, or would mislead
         * the model. */
        if (item->kind == ITEM_REASONING && !item->is_whole)
            record.kind = RECORD_UNUSABLE;
    }
    recorder->carry->hides_reasoning |= record.kind == RECORD_UNUSABLE;
    record.keeps_ids = only_calls_follow;
    record.model_hides_reasoning = recorder->carry->hides_reasoning;
    return record;
}

/* A Chat message has one text, and then the calls. Each reasoning item is placed before the text or
 * call that followed it in the output. An item that nothing followed is placed before the last
 * call, or before the text if there are no calls. */
static void write_items(const struct recorder *recorder, struct buf *out) {
    size_t position = POSITION_CALL;
    VEC_EACH(item, &recorder->items) {
        if (item->kind == ITEM_MESSAGE)
            position = POSITION_TEXT;
        if (item->kind == ITEM_MESSAGE || item->kind == ITEM_CALL)
            break;
    }
    size_t calls = recorder->identity.calls.count;
    size_t last = calls ? POSITION_CALL + calls - 1 : POSITION_TEXT;
    VEC_EACH(item, &recorder->items) {
        bool fills_position = item->kind == (position == POSITION_TEXT ? ITEM_MESSAGE : ITEM_CALL);
        if (item->kind == ITEM_REASONING || (fills_position && position <= last))
            record_write_item(
                out, (struct record_item){MIN(position, last), item->id, buf_slice(&item->json)});
        position += fills_position;
    }
}

/* A turn without reasoning is stored too, so that later requests find it and stop looking. */
static void take_end(struct recorder *recorder) {
    struct record record = header_of(recorder);
    bool is_identified = recorder->identity.calls.count ||
                         (recorder->uses_all_turns && recorder->identity.text_hash);
    if (recorder->is_too_large || !is_identified)
        return;
    struct buf items = {0};
    if (record.kind == RECORD_WHOLE)
        write_items(recorder, &items);
    record.items = buf_slice(&items);
    carry_keep_turn(recorder->carry, &recorder->identity, record);
    buf_free(&items);
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct recorder *recorder = (struct recorder *)stage;
    switch (event->kind) {
    case TURN_RESPONSE:
        recorder->uses_all_turns |= carry_note_response(recorder->carry, event->source);
        break;
    case TURN_ITEM:
        take_item(recorder, event);
        break;
    case TURN_TEXT:
    case TURN_REFUSAL:
        recorder->phase = MAX(recorder->phase, event->phase);
        /* A turn without calls is identified by its text, so hash the text if the model reads such
         * turns' reasoning. Some servers reveal that only at the end of the response, so also hash
         * the text if the output began with reasoning. */
        if (recorder->uses_all_turns ||
            (recorder->items.count && recorder->items.items[0].kind == ITEM_REASONING))
            turn_add_text(&recorder->identity, event->text);
        break;
    case TURN_CALL:
        take_call(recorder, event);
        break;
    case TURN_ARGUMENTS:
        take_arguments(recorder, event);
        break;
    case TURN_END:
        take_end(recorder);
        break;
    default:
        break;
    }
    turn_pass(stage, event);
}

static void free_state(struct turn_stage *stage) {
    struct recorder *recorder = (struct recorder *)stage;
    alloc_free(recorder->identity.calls.items);
    VEC_EACH(item, &recorder->items)
        buf_free(&item->json);
    alloc_free(recorder->items.items);
    VEC_EACH(arguments, &recorder->arguments)
        buf_free(arguments);
    alloc_free(recorder->arguments.items);
    arena_free(&recorder->arena);
}

struct turn_stage *reasoning_recorder_new(struct carry *carry, bool legacy_functions) {
    struct recorder *recorder = alloc_bytes(sizeof *recorder);
    *recorder = (struct recorder){.stage = {.take = take, .free_state = free_state},
                                  .carry = carry,
                                  .legacy = legacy_functions};
    return &recorder->stage;
}
