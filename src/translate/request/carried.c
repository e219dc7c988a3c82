/* Inserts the stored reasoning of earlier turns into `input`, among those turns' text and calls. */
#include "translate/request/history.h"

/* The turn with a stored record that begins at the next call or text to be written, or NULL. */
static const struct carry_turn *take_turn(struct history *h) {
    const struct carry *carry = h->c->options->carry;
    while (carry && h->turns_passed < carry->turns.count) {
        const struct carry_turn *turn = &carry->turns.items[h->turns_passed];
        if (turn->first != h->run.first || turn->call > h->run.calls)
            break;
        h->turns_passed++;
        if (turn->entry)
            return turn;
    }
    return NULL;
}

void begin_run(struct history *h, const json *first) {
    struct history_run *run = &h->run;
    *run = (struct history_run){.first = first,
                                .index = h->path.index,
                                .next = json_next(first),
                                .next_index = h->path.index + 1};
    for (; message_is_assistants(run->next); run->next = json_next(run->next))
        run->next_index++;
    h->turn = (struct history_turn){0};
}

bool begin_turn_if_due(struct history *h) {
    const struct carry_turn *next = take_turn(h);
    bool is_sent = next && next->is_sent;
    bool ends_sent_turn =
        h->turn.is_sent && h->turn.calls && h->turn.calls == h->turn.record.call_count;
    if (!is_sent && !ends_sent_turn)
        return true;
    h->turn = (struct history_turn){.is_sent = is_sent};
    if (is_sent) {
        h->turn.record = next->record;
        h->turn.has_reasoning = record_has_reasoning(next->record);
        h->c->out->carries_reasoning = true;
    }
    return h->run.calls == 0 || put_results_early(h);
}

void put_echoed_reasoning(struct history *h, const json *text) {
    struct context *c = h->c;
    if (h->turn.has_reasoning || json_escaped(text).size == 0)
        return;
    if (!has_quirk(c, QUIRK_NEEDS_REASONING_TEXT | QUIRK_REASONING_AS_ENCRYPTED)) {
        c->out->omits_reasoning_text = true;
        return;
    }
    h->turn.has_reasoning = true;
    open_item(
        h, S("{\"type\":\"reasoning\",\"summary\":[],\"content\":[{\"type\":\"reasoning_text\""));
    put_borrowed(c, "text", text);
    buf_add_text(c->json, "}]");
    if (has_quirk(c, QUIRK_REASONING_AS_ENCRYPTED))
        put_borrowed(c, "encrypted_content", text);
    json_close_object(c->json);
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
