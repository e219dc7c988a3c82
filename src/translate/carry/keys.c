/* Every value is hashed as its bytes, followed by their count and a letter for its kind. Read from
 * the end, such a sequence has one meaning, so different conversations never hash the same bytes.
 */
#include "translate/carry/keys.h"

#include <openssl/evp.h>
#include <pthread.h>

enum {
    DECODED_AT_ONCE = 65536,
    LONGEST_ESCAPE = 6,
    MAX_ARGUMENT_VALUES = 10000, /* larger arguments are hashed as text */
};

/* The fields that say whose conversation it is, and those that add to what it means. */
static const char *const OWNER_FIELDS[] = {"model", "user", "safety_identifier", "conversation",
                                           "previous_response_id"};
static const char *const CONTEXT_FIELDS[] = {"instructions", "prompt", "prompt_cache_key"};

struct turn_keys {
    const struct chat_request *request;
    struct carry_key scope;
    EVP_MD_CTX *spare;
    struct buf ids;

    EVP_MD_CTX *conversation; /* NULL until it is needed */
    const json *unhashed;     /* the first message that it does not cover yet */
    EVP_MD_CTX *before_reply; /* NULL until the whole request has been hashed */
    struct turn_identity turn;
    struct arena scratch;
};

static EVP_MD *sha256;

static void fetch_sha256(void) {
    sha256 = alloc_checked(EVP_MD_fetch(NULL, "SHA256", NULL));
}

static void must(int succeeded) {
    if (!succeeded)
        abort();
}

static EVP_MD_CTX *begin(EVP_MD_CTX *hash) {
    must(EVP_DigestInit_ex2(hash, sha256, NULL));
    return hash;
}

static struct carry_key finish(EVP_MD_CTX *hash) {
    struct carry_key key;
    must(EVP_DigestFinal_ex(hash, key.bytes, NULL));
    return key;
}

static EVP_MD_CTX *copy_to(EVP_MD_CTX *copy, const EVP_MD_CTX *hash) {
    must(EVP_MD_CTX_copy_ex(copy, hash));
    return copy;
}

static void add(EVP_MD_CTX *hash, struct slice bytes) {
    must(EVP_DigestUpdate(hash, bytes.data, bytes.size));
}

static void end_value(EVP_MD_CTX *hash, uint64_t count, char kind) {
    char bytes[sizeof count + 1] = {[sizeof count] = kind};
    for (size_t at = 0; at < sizeof count; at++)
        bytes[at] = (char)(count >> 8 * at);
    add(hash, (struct slice){bytes, sizeof bytes});
}

static void add_text(EVP_MD_CTX *hash, struct slice text) {
    add(hash, text);
    end_value(hash, text.size, 's');
}

/* Whether escaped text can be cut before `at` without dividing an escape or a surrogate pair. */
static bool is_boundary(const char *at) {
    if (at[0] != '\\')
        return !memchr(at - LONGEST_ESCAPE, '\\', LONGEST_ESCAPE);
    return at[-1] != '\\' && !(at[1] == 'u' && (at[2] | 0x20) == 'd' && (at[3] | 0x20) >= 'c');
}

/* Adds a string's decoded bytes and returns their count. A long one is decoded in pieces, so that
 * it is never copied whole. */
static size_t add_decoded(EVP_MD_CTX *hash, const json *string) {
    size_t count = 0;
    for (struct slice rest = json_escaped(string); rest.size;) {
        size_t size = MIN(rest.size, DECODED_AT_ONCE);
        while (size < rest.size && !is_boundary(rest.data + size))
            size++;
        struct arena arena = {0};
        struct slice text = json_unescape(&arena, slice_head(rest, size));
        add(hash, text);
        count += text.size;
        arena_free(&arena);
        rest = slice_skip(rest, size);
    }
    return count;
}

static void add_value(EVP_MD_CTX *hash, const json *value);

static int compare_members(const void *a, const void *b) {
    return slice_order(json_key(*(const json *const *)a), json_key(*(const json *const *)b));
}

static void add_object(EVP_MD_CTX *hash, const json *object) {
    VEC(const json *) members = {0};
    JSON_EACH(member, object)
        if (!json_is_empty(member))
            VEC_PUSH(&members, member);
    if (members.count)
        qsort(members.items, members.count, sizeof(void *), compare_members);
    VEC_EACH(member, &members) {
        add_text(hash, json_key(*member));
        add_value(hash, *member);
    }
    end_value(hash, members.count, 'o');
    alloc_free(members.items);
}

/* Leaves aside the order of keys, how strings and numbers are spelt, and null against empty. */
static void add_value(EVP_MD_CTX *hash, const json *value) {
    enum json_kind kind = json_kind(value);
    int64_t whole = 0;
    if (json_is_empty(value)) {
        end_value(hash, 0, 'o');
    } else if (kind == JSON_STRING) {
        end_value(hash, add_decoded(hash, value), 's');
    } else if (kind == JSON_OBJECT) {
        add_object(hash, value);
    } else if (kind == JSON_ARRAY) {
        JSON_EACH(element, value)
            add_value(hash, element);
        end_value(hash, json_count(value), 'a');
    } else if (kind == JSON_BOOL) {
        end_value(hash, json_is_true(value), 'b');
    } else if (json_to_int(value, &whole)) {
        end_value(hash, (uint64_t)whole, 'i');
    } else {
        union {
            double real;
            uint64_t bits;
        } number = {json_number(value, 0)};
        end_value(hash, number.bits, 'f');
    }
}

/* A message that is not the assistant's. Text is the same as a string or in parts, and a part's
 * other members are left out, because clients move cache markers from turn to turn. */
static void add_message(EVP_MD_CTX *hash, const json *message) {
    const json *content = json_get(message, "content");
    size_t text_size = add_decoded(hash, content);
    size_t attachments = 0;
    JSON_EACH(part, content) {
        const json *type = json_get(part, "type");
        if (json_is(type, "text")) {
            text_size += add_decoded(hash, json_get(part, "text"));
            continue;
        }
        const json *payload = json_member(part, json_escaped(type));
        end_value(hash, text_size, 's');
        add_value(hash, payload ? payload : part);
        text_size = 0;
        attachments++;
    }
    end_value(hash, text_size, 's');
    add_value(hash, json_get(message, "role"));
    add_value(hash, json_get(message, "name"));
    add_value(hash, json_get(message, "tool_call_id"));
    end_value(hash, attachments, 'm');
}

/* Text beside calls is left out, since clients drop it or move it to a message of its own. */
static void add_turn(EVP_MD_CTX *hash, const struct turn_identity *turn) {
    VEC_EACH(call, &turn->calls) {
        struct arena arena = {0};
        const json *arguments =
            json_parse_within(&arena, call->arguments, MAX_ARGUMENT_VALUES, NULL);
        add_text(hash, call->id);
        add_text(hash, call->name);
        if (arguments || call->arguments.size == 0)
            add_value(hash, arguments);
        else
            add_text(hash, call->arguments);
        arena_free(&arena);
    }
    if (turn->calls.count)
        end_value(hash, turn->calls.count, 'c');
    else
        end_value(hash, turn->text_hash, 't');
}

static struct slice bytes_of(const struct carry_key *key) {
    return (struct slice){(const char *)key->bytes, sizeof key->bytes};
}

struct turn_keys *turn_keys_new(struct slice scope, const struct chat_request *request) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha256);
    struct turn_keys *keys = alloc_bytes(sizeof *keys);
    *keys = (struct turn_keys){.request = request, .spare = alloc_checked(EVP_MD_CTX_new())};
    add_text(begin(keys->spare), scope);
    for (size_t at = 0; at < COUNT_OF(OWNER_FIELDS); at++)
        add_value(keys->spare, chat_request_get_even_removed(request, OWNER_FIELDS[at]));
    keys->scope = finish(keys->spare);
    return keys;
}

static int compare_ids(const void *a, const void *b) {
    return slice_order(*(const struct slice *)a, *(const struct slice *)b);
}

struct carry_key key_by_ids(struct turn_keys *keys, const struct turn_identity *turn) {
    buf_clear(&keys->ids);
    struct slice *ids = (void *)buf_reserve(&keys->ids, turn->calls.count * sizeof *ids);
    for (size_t at = 0; at < turn->calls.count; at++)
        ids[at] = turn->calls.items[at].id;
    if (turn->calls.count > 1)
        qsort(ids, turn->calls.count, sizeof *ids, compare_ids);
    add(begin(keys->spare), bytes_of(&keys->scope));
    for (size_t at = 0; at < turn->calls.count; at++) {
        add(keys->spare, ids[at]);
        end_value(keys->spare, ids[at].size, 'd');
    }
    return finish(keys->spare);
}

static void begin_conversation(struct turn_keys *keys) {
    keys->conversation = begin(alloc_checked(EVP_MD_CTX_new()));
    add(keys->conversation, bytes_of(&keys->scope));
    for (size_t at = 0; at < COUNT_OF(CONTEXT_FIELDS); at++)
        add_value(keys->conversation, chat_request_get(keys->request, CONTEXT_FIELDS[at]));
    keys->unhashed = json_first(chat_request_get(keys->request, "messages"));
}

static void note_before_reply(struct turn_keys *keys) {
    if (!keys->before_reply)
        keys->before_reply = copy_to(alloc_checked(EVP_MD_CTX_new()), keys->conversation);
}

/* Hashes the next message, or the next turn. */
static void advance(struct turn_keys *keys) {
    if (!message_is_assistants(keys->unhashed)) {
        add_message(keys->conversation, keys->unhashed);
        keys->unhashed = json_next(keys->unhashed);
        return;
    }
    keys->unhashed = turn_read(&keys->turn, keys->unhashed, true, &keys->scratch);
    if (!keys->unhashed) /* the reply will be a neighbour of these messages, and so their turn */
        note_before_reply(keys);
    add_turn(keys->conversation, &keys->turn);
    arena_free(&keys->scratch);
}

static void advance_to(struct turn_keys *keys, const json *message) {
    if (!keys->conversation)
        begin_conversation(keys);
    while (keys->unhashed != message)
        advance(keys);
}

struct carry_key key_by_digest(struct turn_keys *keys, const json *first) {
    advance_to(keys, first);
    advance(keys);
    return finish(copy_to(keys->spare, keys->conversation));
}

void turn_keys_digest_all(struct turn_keys *keys) {
    advance_to(keys, NULL);
    note_before_reply(keys);
}

bool turn_keys_cover_request(const struct turn_keys *keys) {
    return keys->before_reply != NULL;
}

bool key_of_reply(struct turn_keys *keys, const struct turn_identity *turn, struct carry_key *key) {
    if (keys->request)
        turn_keys_digest_all(keys);
    if (!turn_keys_cover_request(keys))
        return false;
    add_turn(copy_to(keys->spare, keys->before_reply), turn);
    *key = finish(keys->spare);
    return true;
}

void turn_keys_release_request(struct turn_keys *keys) {
    keys->request = NULL;
}

void turn_keys_free(struct turn_keys *keys) {
    if (!keys)
        return;
    EVP_MD_CTX_free(keys->spare);
    EVP_MD_CTX_free(keys->conversation);
    EVP_MD_CTX_free(keys->before_reply);
    buf_free(&keys->ids);
    alloc_free(keys->turn.calls.items);
    alloc_free(keys);
}
