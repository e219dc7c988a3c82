#include "translate/carry/carry.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <pthread.h>

#include "base/hash.h"

/* An id shorter than this may be a counter, such as call_0, and so says little. */
enum { UNIQUE_ID_SIZE = 16 };

struct call_print call_print_start(struct slice id, struct slice name) {
    return (struct call_print){hash_quick(hash_quick(0, id), name), id.size < UNIQUE_ID_SIZE};
}

/* Byte by byte, so that slicing does not matter; and without spaces, which clients change. */
void call_print_add_arguments(struct call_print *print, struct slice fragment) {
    for (size_t at = 0; print->needs_arguments && at < fragment.size; at++)
        if (!isspace((unsigned char)fragment.data[at]))
            print->hash = (print->hash ^ (unsigned char)fragment.data[at]) * 0x100000001b3U;
}

uint64_t call_print_fold(uint64_t earlier, struct call_print print) {
    return hash_quick(earlier, (struct slice){(const char *)&print.hash, sizeof print.hash});
}

void note_add(struct buf *notes, struct note note) {
    size_t header[] = {note.place, note.json.size};
    buf_add(notes, (struct slice){(const char *)header, sizeof header});
    buf_add(notes, note.json);
}

bool note_take(struct slice *notes, size_t place, struct note *note) {
    size_t header[2];
    if (notes->size < sizeof header)
        return false;
    memcpy(header, notes->data, sizeof header);
    if (header[0] > place)
        return false;
    *note = (struct note){header[0], {notes->data + sizeof header, header[1]}};
    *notes = slice_skip(*notes, sizeof header + header[1]);
    return true;
}

static EVP_MAC *poly1305;

/* Several times faster than SHA-256. One key serves for all, which is sound because no digest ever
 * leaves the process: without seeing one, nobody can make two conversations collide. */
static void fetch_mac(void) {
    poly1305 = alloc_checked(EVP_MAC_fetch(NULL, "POLY1305", NULL));
}

static void absorb(struct carry *carry, struct slice bytes) {
    EVP_MAC_update(carry->mac, (const unsigned char *)&bytes.size, sizeof bytes.size);
    EVP_MAC_update(carry->mac, (const unsigned char *)bytes.data, bytes.size);
}

/* Only what the model sees counts: clients move cache markers about between turns. */
static void absorb_message(struct carry *carry, const json *message) {
    const json *content = json_get(message, "content");
    absorb(carry, json_raw(json_get(message, "role")));
    if (json_kind(content) == JSON_STRING)
        absorb(carry, json_raw(content));
    JSON_EACH(part, content)
        absorb(carry, json_raw(json_member(part, json_escaped(json_get(part, "type")))));
    JSON_EACH(member, message) {
        static const char *const said[] = {"name", "tool_calls", "function_call", "refusal", NULL};
        if (json_is_set(member) && slice_is_among(json_key(member), said))
            absorb(carry, json_raw(member));
    }
}

/* The digest of the scope and of the messages before `end`, which is NULL for all. */
static void digest(struct carry *carry, const json *end, unsigned char out[CARRY_DIGEST_SIZE]) {
    if (!carry->mac) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, fetch_mac);
        carry->mac = alloc_checked(EVP_MAC_CTX_new(poly1305));
        EVP_MAC_init(carry->mac, carry_cache_secret(carry->cache), CARRY_SECRET_SIZE, NULL);
        struct buf scope = {0};
        carry->scope(carry->context, &scope);
        absorb(carry, buf_slice(&scope));
        buf_free(&scope);
    }
    for (; carry->unhashed != end; carry->unhashed = json_next(carry->unhashed))
        absorb_message(carry, carry->unhashed);
    EVP_MAC_CTX *copy = alloc_checked(EVP_MAC_CTX_dup(carry->mac));
    if (!EVP_MAC_final(copy, out, &(size_t){0}, CARRY_DIGEST_SIZE))
        abort();
    EVP_MAC_CTX_free(copy);
}

static void drop_mac(struct carry *carry) {
    EVP_MAC_CTX_free(carry->mac);
    carry->mac = NULL;
}

static uint64_t fold_call(struct arena *arena, uint64_t earlier, const json *id, const json *body) {
    struct call_print print =
        call_print_start(json_text(arena, id), json_text(arena, json_get(body, "name")));
    if (print.needs_arguments) {
        const json *arguments = json_get(body, "arguments");
        call_print_add_arguments(&print,
                                 json_text(arena, arguments ? arguments : json_get(body, "input")));
    }
    return call_print_fold(earlier, print);
}

static void recall(struct carry *carry, const json *message, uint64_t calls) {
    struct recalled_turn turn = {message, {.calls = calls}, {0}};
    carry->has_turns = true;
    carry->newest_hit = false;
    if (!carry_cache_may_have(carry->cache, calls))
        return;
    digest(carry, message, turn.key.conversation);
    carry->newest_hit = carry_cache_get(carry->cache, &turn.key, carry->now, &turn.notes);
    if (carry->newest_hit)
        VEC_PUSH(&carry->recalled, turn);
}

void carry_look_up(struct carry *carry, const json *messages) {
    struct arena scratch = {0};
    carry->unhashed = json_first(messages);
    JSON_EACH(message, messages) {
        if (!json_is(json_get(message, "role"), "assistant"))
            continue;
        const json *calls = json_get(message, "tool_calls");
        const json *legacy_call = json_get(message, "function_call");
        uint64_t print = json_is_empty(legacy_call) ? 0 : fold_call(&scratch, 0, NULL, legacy_call);
        JSON_EACH(call, calls) {
            const json *function = json_get(call, "function");
            print = fold_call(&scratch, print, json_get(call, "id"),
                              json_is_set(function) ? function : json_get(call, "custom"));
        }
        if (json_first(calls) || !json_is_empty(legacy_call))
            recall(carry, message, print);
    }
    arena_free(&scratch);
}

void carry_forget_recalled(struct carry *carry) {
    VEC_EACH(turn, &carry->recalled)
        carry_cache_remove(carry->cache, &turn->key);
}

void carry_release_recalled(struct carry *carry) {
    VEC_EACH(turn, &carry->recalled)
        buf_free(&turn->notes);
    carry->recalled.count = 0;
}

void carry_seal(struct carry *carry) {
    if (!carry->sealed)
        digest(carry, NULL, carry->conversation);
    carry->sealed = true;
    drop_mac(carry);
}

void carry_keep(struct carry *carry, uint64_t calls, struct slice notes) {
    carry_seal(carry);
    struct carry_key key = {.calls = calls};
    memcpy(key.conversation, carry->conversation, sizeof key.conversation);
    carry_cache_put(carry->cache, &key, carry->now, notes);
}

void carry_free(struct carry *carry) {
    drop_mac(carry);
    carry_release_recalled(carry);
    alloc_free(carry->recalled.items);
}
