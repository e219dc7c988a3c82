#include "translate/reply/final_output.h"

#include "json/write.h"

/* The state of pairing the final output's items of one kind with the streamed items. They are
 * paired by id if the server uses the same ids in both places, and otherwise in order. */
struct pairing {
    bool by_id;
    bool has_output;       /* the final output has a call, or a message that is not blank */
    size_t next;           /* the streamed items before this index need no more pairing */
    size_t latest_message; /* the index of the latest paired message that has text */
};

static bool has_text(const struct item *item) {
    return item->primary.sent.bytes || item->secondary.sent.bytes;
}

static struct item *pair(struct items *items, size_t streamed, struct pairing *pairing,
                         enum item_kind kind, const json *value) {
    /* Some servers have a blank message only in the stream, or only in the final output. */
    bool skips_blanks = kind == ITEM_MESSAGE && !pairing->by_id;
    bool is_blank = skips_blanks && message_is_blank(value);
    struct item *next = NULL;
    for (; !next && pairing->next < streamed; pairing->next += !next) {
        struct item *item = &items->list.all.items[pairing->next];
        bool skipped = skips_blanks && !is_blank && !has_text(item) &&
                       item->index < items->context.latest_message;
        if (item->kind == kind && !item->paired && !skipped)
            next = item;
    }
    if (!pairing->by_id)
        return next && is_blank && has_text(next) ? NULL : next;
    uint64_t id_hash = item_id_hash(json_get(value, "id"));
    if (next && next->id_hash == id_hash)
        return next;
    struct item *item = item_list_find_id(&items->list, kind, id_hash);
    return item && !item->paired ? item : NULL;
}

/* Whether any part of this message or call may have been passed on to the client. */
static bool has_output(const struct item *item) {
    if (item->kind == ITEM_MESSAGE)
        return item->primary.text_hash.loose.size || item->secondary.text_hash.loose.size;
    return item->kind == ITEM_CALL && item->announced;
}

static void read_item(struct items *items, size_t streamed, struct pairing *pairings,
                      const json *value) {
    enum item_kind kind = items_kind_of(items, value);
    struct pairing *pairing = &pairings[kind];
    struct item *item = streamed ? pair(items, streamed, pairing, kind, value) : NULL;
    if (!item)
        item = items_add(items, kind, -1, 0);
    item->paired = true;
    items_finish_item(items, item, value, WHOLE_IN_FINAL_OUTPUT);
    pairing->has_output |= item->whole_source == WHOLE_IN_FINAL_OUTPUT;
    if (kind == ITEM_MESSAGE && has_text(item)) {
        items->context.out_of_order |= item->index < pairing->latest_message;
        pairing->latest_message = item->index;
    }
}

void final_output_read(struct items *items, const json *output) {
    size_t streamed = items->list.all.count;
    struct pairing pairings[ITEM_OTHER + 1] = {{0}};
    JSON_EACH(value, streamed ? output : NULL) {
        enum item_kind kind = items_kind_of(items, value);
        if (item_list_find_id(&items->list, kind, item_id_hash(json_get(value, "id"))))
            pairings[kind].by_id = true;
    }
    items->context.is_final = true;
    JSON_EACH(value, output)
        read_item(items, streamed, pairings, value);
    /* A streamed item that the final output lacks is marked as contradicted, unless it is
     * commentary. Nothing is marked if the final output has no items of that kind at all, since
     * some servers leave out all messages, or all calls. */
    VEC_EACH(item, &items->list.all) {
        if (!item->paired && has_output(item) && pairings[item->kind].has_output) {
            item->whole_source = WHOLE_IN_FINAL_OUTPUT;
            item->contradicted = item->phase != PHASE_COMMENTARY;
        }
    }
    items_end(items);
}

enum agreement items_agreement(const struct items *items) {
    enum agreement worst = items->context.out_of_order ? DISAGREES : AGREES;
    VEC_EACH(item, &items->list.all) {
        enum agreement agreement = item_agreement(item);
        worst = MAX(worst, agreement);
    }
    return worst;
}

enum whole_source items_whole_source(const struct items *items) {
    enum whole_source least = WHOLE_IN_FINAL_OUTPUT;
    enum whole_source most = NEVER_WHOLE;
    VEC_EACH(item, &items->list.all) {
        if (has_output(item) || item->whole_source) {
            least = MIN(least, item->whole_source);
            most = MAX(most, item->whole_source);
        }
    }
    return least == most ? least : NEVER_WHOLE;
}

void items_put_done(const struct items *items, struct buf *out) {
    json_open_array(out, NULL);
    VEC_EACH(item, &items->list.all)
        if (item->done_value.size)
            json_put_raw(out, NULL, item->done_value);
    json_close_array(out);
}
