#include "config/keys.h"

#include <openssl/crypto.h>

#include "base/vec.h"
#include "config/text.h"

static bool check_key(struct slice key, struct buf *why) {
    for (size_t at = 0; at < key.size; at++) {
        unsigned char c = (unsigned char)key.data[at];
        if (c == ' ')
            return explain(why, "a key must not hold a space; give it alone, without 'Bearer'");
        if (c < ' ' || c > '~')
            return explain(why, "a key must not hold a line break, a control character or "
                                "anything else outside printable ASCII");
    }
    return key.size || explain(why, "the value holds no key");
}

static bool parse_key(const struct option_input *input, void *field) {
    struct slice key = arena_copy(input->arena, text_unquote(input->text));
    *(const char **)field = key.data;
    return check_key(key, input->why);
}

static bool parse_keys(const struct option_input *input, void *field) {
    VEC(struct slice) keys = {0};
    for (struct slice rest = input->text; rest.size;) {
        struct slice line = slice_trim(text_take_line(&rest));
        for (bool is_comment = slice_starts_with(line, "#"); !is_comment && line.size;) {
            struct slice key = text_unquote(slice_take_until(&line, ','));
            if (key.size)
                VEC_PUSH(&keys, key);
        }
    }
    struct key_set *set = field;
    *set = (struct key_set){.digests = arena_alloc(input->arena, keys.count * SHA256_SIZE)};
    /* An empty set would let everybody in. */
    bool ok = keys.count || check_key(S(""), input->why);
    VEC_EACH(key, &keys) {
        ok = ok && check_key(*key, input->why);
        hash_sha256(*key, set->digests[set->count++]);
        set->longest = MAX(set->longest, key->size);
    }
    alloc_free(keys.items);
    return ok;
}

static bool parse_password(const struct option_input *input, void *field) {
    struct slice password = arena_copy(input->arena, text_unquote(input->text));
    *(const char **)field = password.data;
    if (strcspn(password.data, "\r\n") < password.size)
        return explain(input->why, "a password must be one line of text");
    return password.size || explain(input->why, "the value holds no password");
}

bool key_set_has(const struct key_set *set, struct slice key) {
    unsigned char digest[SHA256_SIZE];
    hash_sha256(key, digest);
    bool found = false;
    for (size_t at = 0; at < set->count; at++)
        found |= CRYPTO_memcmp(digest, set->digests[at], SHA256_SIZE) == 0;
    return found;
}

const struct option_type option_key = {.value = "KEY", .parse = parse_key, .is_secret = true};
const struct option_type option_keys = {.value = "KEYS", .parse = parse_keys, .is_secret = true};
const struct option_type option_password = {
    .value = "PASSWORD", .parse = parse_password, .is_secret = true};
