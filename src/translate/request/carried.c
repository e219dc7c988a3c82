/* Puts the reasoning of earlier turns back among their text and calls. */
#include "translate/request/history.h"

/* The record of the turn that begins at `first`, if it is to be sent. */
static struct record next_record(struct history *h, const json *first) {
    const struct carry *carry = h->c->options->carry;
    if (!carry || h->turns_passed == carry->turns.count ||
        carry->turns.items[h->turns_passed].first != first)
        return (struct record){0};
    const struct carry_turn *turn = &carry->turns.items[h->turns_passed++];
    h->c->out->carries_reasoning |= turn->is_sent;
    return turn->is_sent ? record_read(turn->entry->record) : (struct record){0};
}

void begin_turn(struct history *h, const json *first) {
    struct record record = next_record(h, first);
    h->turn = (struct history_turn){.number = h->turn.number + 1,
                                    .record = record,
                                    .has_reasoning = record_has_reasoning(record)};
}

void put_echoed_reasoning(struct history *h, const json *text) {
    struct context *c = h->c;
    if (h->turn.has_reasoning || json_escaped(text).size == 0)
        return;
    if (!has_quirk(c, QUIRK_NEEDS_REASONING_TEXT)) {
        c->out->omits_reasoning_text = true;
        return;
    }
    h->turn.has_reasoning = true;
    open_item(
        h, S("{\"type\":\"reasoning\",\"summary\":[],\"content\":[{\"type\":\"reasoning_text\""));
    put_borrowed(c, "text", text);
    buf_add_text(c->json, "}]}");
}

static void put_reasoning_item(struct history *h, struct record_item item) {
    struct context *c = h->c;
    bool has_id = has_quirk(c, QUIRK_NEEDS_ITEM_IDS) ||
                  (h->turn.record.keeps_ids && !has_quirk(c, QUIRK_NO_ITEM_IDS));
    open_item(h, S(""));
    rope_borrow(&c->out->body, slice_head(item.json, item.json.size - strlen("}")));
    if (item.id.size && has_id)
        json_put_escaped(c->json, "id", item.id);
    json_close_object(c->json);
    c->out->sends_item_ids |= item.id.size && has_id;
    c->out->omits_item_ids |= item.id.size && !has_id;
}

struct slice put_reasoning_before(struct history *h, size_t position) {
    struct slice id = S("");
    for (struct record_item item; record_take_item(&h->turn.record.items, position, &item);) {
        if (item.json.size)
            put_reasoning_item(h, item);
        else if (item.position == position && has_quirk(h->c, QUIRK_NEEDS_ITEM_IDS))
            id = item.id;
    }
    return id;
}
