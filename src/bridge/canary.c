#include "bridge/canary.h"

#include <pthread.h>

#include "base/hash.h"

enum { SETS = 4096, WAYS = 4, SAMPLE_SIZE = 4096 };

/* The seed is fixed, so that all replicas and releases give a conversation the same hash. A known
 * seed is harmless: at worst, a client can steer its own requests to the old or the new model. */
static const uint64_t SEED = 0;

/* A point that conversations have reached, and hashes of the first few ways in which they
 * continued. */
struct point {
    uint64_t key;
    uint64_t used_at; /* the value of `canary->requests` at the last visit */
    /* A hash saved by the last request to visit: of its newest user message if this point is an
     * OPENING, and otherwise of the assistant's answer to the user message at this point. */
    uint64_t note;
    uint32_t branches[FORK_BRANCHES];
    unsigned count;
};

enum point_kind { BEFORE_MESSAGE, AFTER_LAST_MESSAGE, OPENING };

struct canary {
    pthread_mutex_t lock;
    uint64_t requests;
    struct point *points; /* allocated on first use */
};

/* One user message, as hashes. */
struct user_turn {
    uint64_t text;
    uint64_t texts; /* the sum of `text` so far; a sum ignores the order of few-shot examples */
    uint64_t place; /* the number of earlier messages, plus a hash of any preceding call's id */
    uint64_t attachments; /* of all turns so far outside tool loops; 0 if this one adds none */
    uint64_t answer;      /* the assistant message that comes next; 0 if none does */
};

struct conversation {
    VEC(struct user_turn) turns;
    size_t newest_outside_loop; /* the last turn that does not follow a tool's result */
    uint64_t length;            /* in messages, other than system and developer messages */
    uint64_t instructions;      /* the hash of the system and developer messages */
    uint64_t attachments;
    bool has_tools;
    size_t turns_before_result; /* how many turns precede the last tool result */
};

struct canary *canary_new(void) {
    struct canary *canary = NEW(struct canary);
    pthread_mutex_init(&canary->lock, NULL);
    return canary;
}

void canary_free(struct canary *canary) {
    if (!canary)
        return;
    pthread_mutex_destroy(&canary->lock);
    alloc_free(canary->points);
    alloc_free(canary);
}

static uint64_t hash_number(uint64_t seed, uint64_t number) {
    return hash_quick(seed, (struct slice){(const char *)&number, sizeof number});
}

/* Only the text is hashed, because clients change the rest in later turns: a string becomes a text
 * part, or an old image is removed. */
static uint64_t hash_text(const json *content) {
    struct arena arena = {0};
    struct buf joined = {0};
    JSON_EACH(part, content)
        buf_add(&joined, json_text(&arena, json_get(part, "text")));
    uint64_t hash = hash_quick(SEED, joined.size ? buf_slice(&joined) : json_text(&arena, content));
    buf_free(&joined);
    arena_free(&arena);
    return hash;
}

/* Hashes only the size, start and end of each image or file, which is enough to tell them apart. */
static uint64_t hash_attachments(uint64_t hash, const json *content) {
    JSON_EACH(part, content) {
        struct slice raw = json_raw(part);
        if (json_is_set(json_get(part, "text")))
            continue;
        hash = hash_quick(hash + raw.size, slice_head(raw, SAMPLE_SIZE));
        hash = hash_quick(hash, slice_skip(raw, raw.size - MIN(raw.size, (size_t)SAMPLE_SIZE)));
    }
    return hash;
}

/* `call` is the hashed call id of the tool result before this user message, or 0. Real call ids are
 * unique, so a message inside a tool loop, such as a screenshot, gets a `place` that no other
 * conversation shares. A few-shot example repeats its call id, so its `place` is still shared. */
static void add_turn(struct conversation *conversation, const json *content, uint64_t call) {
    struct user_turn turn = {.text = hash_text(content), .place = conversation->length + call};
    turn.texts =
        turn.text + (conversation->turns.count ? VEC_LAST(&conversation->turns)->texts : 0);
    if (!call) {
        conversation->newest_outside_loop = conversation->turns.count;
        uint64_t earlier = conversation->attachments;
        conversation->attachments = hash_attachments(earlier, content);
        turn.attachments = conversation->attachments == earlier ? 0 : conversation->attachments;
    }
    VEC_PUSH(&conversation->turns, turn);
}

static struct conversation read_conversation(const struct chat_request *request) {
    struct conversation conversation = {.has_tools =
                                            !json_is_empty(chat_request_get(request, "tools")) ||
                                            !json_is_empty(chat_request_get(request, "functions"))};
    uint64_t call = 0;
    JSON_EACH(message, chat_request_get(request, "messages")) {
        const json *role = json_get(message, "role");
        const json *content = json_get(message, "content");
        if (json_is(role, "system") || json_is(role, "developer")) {
            conversation.instructions = hash_quick(conversation.instructions, json_raw(content));
            continue;
        }
        if (json_is(role, "user")) {
            add_turn(&conversation, content, call);
        } else if (json_is(role, "assistant")) {
            call = 0;
            if (conversation.turns.count && !VEC_LAST(&conversation.turns)->answer)
                VEC_LAST(&conversation.turns)->answer = hash_quick(SEED, json_raw(message));
        } else {
            call = hash_quick(SEED, json_escaped(json_get(message, "tool_call_id")));
            conversation.has_tools = true;
            conversation.turns_before_result = conversation.turns.count;
        }
        conversation.length++;
    }
    /* No user message, so only the instructions can tell requests apart. */
    if (!conversation.turns.count) {
        conversation.length = 0;
        add_turn(&conversation, NULL, 0);
    }
    return conversation;
}

/* The point with the least worth is evicted. Points with more branches are kept longer, since most
 * points belong to just one conversation. */
static uint64_t worth_of(const struct point *point) {
    return point->used_at + (uint64_t)point->count * SETS * WAYS;
}

/* Finds the point, or adds it by evicting another. The result is valid until the next call. */
static struct point *visit(struct canary *canary, enum point_kind kind, uint64_t texts,
                           uint64_t place) {
    uint64_t key = hash_number(texts + kind, place);
    struct point *set = &canary->points[key % SETS * WAYS];
    struct point *point = set;
    for (struct point *other = set; other < set + WAYS && point->key != key; other++)
        if (other->key == key || worth_of(other) < worth_of(point))
            point = other;
    if (point->key != key)
        *point = (struct point){.key = key};
    point->used_at = canary->requests;
    return point;
}

/* `branch` is the hash of one way to continue from `point`. Records it if `may_count` is set and
 * there is room. Returns true if `point` is a fork, and `branch` is not among its recorded
 * branches. */
static bool take_branch(struct point *point, uint64_t branch, bool may_count) {
    for (unsigned at = 0; at < point->count; at++)
        if (point->branches[at] == (uint32_t)branch)
            return false;
    if (point->count == FORK_BRANCHES)
        return true;
    if (may_count)
        point->branches[point->count++] = (uint32_t)branch;
    return false;
}

/* An application may keep its first message and drop the oldest of the rest. Its second message
 * then changes with each request, which must not be mistaken for a fork. One sign of such a sliding
 * window is that this request repeats the previous request's newest user message. Returns the
 * number of turns up to and including that message, or 0. The caller checks the other sign: that
 * the assistant's answer at the same position has changed. */
static size_t count_repeated_turns(struct canary *canary, const struct conversation *conversation) {
    const struct user_turn *turns = conversation->turns.items;
    struct point *opening = visit(canary, OPENING, turns[0].text, 0);
    size_t count = conversation->turns.count - 1;
    while (count > 0 && turns[count - 1].text != opening->note)
        count--;
    opening->note = VEC_LAST(&conversation->turns)->text;
    return count;
}

static uint64_t hash_past_last_fork(struct canary *canary,
                                    const struct conversation *conversation) {
    const struct user_turn *turns = conversation->turns.items;
    size_t repeated = count_repeated_turns(canary, conversation);
    uint64_t hash = turns[0].texts;
    for (size_t at = 1; at < conversation->turns.count; at++) {
        struct point *point = visit(canary, BEFORE_MESSAGE, turns[at - 1].texts, turns[at].place);
        bool is_newest = at + 1 == conversation->turns.count;
        /* An agent may rewrite a message at each step of a tool loop, so messages before the last
         * tool result never count as new branches. */
        bool may_count = at >= conversation->turns_before_result &&
                         (is_newest || (at >= repeated && point->note == turns[at].answer));
        point->note = turns[at].answer;
        if (take_branch(point, turns[at].text, may_count))
            hash = turns[at].texts;
    }
    return hash;
}

static uint64_t hash_conversation(struct canary *canary, const struct conversation *conversation) {
    const struct user_turn *last = &conversation->turns.items[conversation->newest_outside_loop];
    uint64_t hash = hash_past_last_fork(canary, conversation);
    /* Requests with the same user text may differ in their images, which later turns repeat. */
    VEC_EACH(turn, &conversation->turns)
        if (turn->attachments &&
            take_branch(visit(canary, AFTER_LAST_MESSAGE, turn->texts, turn->place),
                        turn->attachments, turn == last))
            return turn->attachments;
    /* Requests with the same user text may also differ in their instructions. These are ignored if
     * the request has tools, because agents rewrite them at each step of a tool loop. */
    if (!conversation->has_tools && !conversation->attachments &&
        take_branch(visit(canary, AFTER_LAST_MESSAGE, last->texts, last->place),
                    conversation->instructions, true))
        return conversation->instructions;
    /* If a fork comes right after this request, as after a bare greeting, many conversations share
     * the request. So it gets an arbitrary hash, unless a tool loop may follow. */
    uint64_t next_place = conversation->length + 1;
    if (!conversation->has_tools &&
        visit(canary, BEFORE_MESSAGE, last->texts, next_place)->count == FORK_BRANCHES)
        return hash_number(hash, canary->requests);
    return hash;
}

double canary_number(struct canary *canary, const struct chat_request *request) {
    struct conversation conversation = read_conversation(request);
    uint64_t hash = conversation.turns.items[0].text;
    if (canary) {
        pthread_mutex_lock(&canary->lock);
        if (!canary->points)
            canary->points = alloc_zeroed((size_t)SETS * WAYS * sizeof *canary->points);
        canary->requests++;
        hash = hash_conversation(canary, &conversation);
        pthread_mutex_unlock(&canary->lock);
    }
    alloc_free(conversation.turns.items);
    return (double)(hash >> 11) * 0x1p-53;
}
