#include "bridge/store/entry.h"

#include <assert.h>
#include <openssl/evp.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { VERSION = 1, NONCE_SIZE = 12, HEADER_SIZE = 1 + NONCE_SIZE, TAG_SIZE = 16, NAME_SIZE = 16 };
static_assert(HEADER_SIZE + TAG_SIZE == ENTRY_OVERHEAD, "the parts of an entry");

/* The one-step key derivation of NIST SP 800-56C: SHA-256 of a counter, the secret and a label. */
static void derive(const struct store_secret *secret, const char *label,
                   unsigned char out[static SHA256_SIZE]) {
    struct buf input = {0};
    buf_add(&input, S("\0\0\0\1"));
    buf_add(&input, (struct slice){(const char *)secret->bytes, sizeof secret->bytes});
    buf_add_text(&input, label);
    hash_sha256(buf_slice(&input), out);
    buf_free(&input);
}

void entry_name(const struct store_secret *secret, struct buf *out) {
    unsigned char name[SHA256_SIZE];
    derive(secret, "chat2responses entry name", name);
    buf_add_text(out, ENTRY_PREFIX);
    buf_add_hex(out, (struct slice){(const char *)name, NAME_SIZE});
}

/* Runs AES-256-GCM over `input`, with the header as associated data. Encrypting writes `tag`, and
 * decrypting checks it. */
static bool run_cipher(const struct store_secret *secret, bool encrypts, const void *header,
                       struct slice input, void *output, char tag[static TAG_SIZE]) {
    unsigned char key[SHA256_SIZE];
    derive(secret, "chat2responses entry key", key);
    const unsigned char *nonce = (const unsigned char *)header + 1;
    EVP_CIPHER_CTX *cipher = alloc_checked(EVP_CIPHER_CTX_new());
    int size = 0;
    bool ok = EVP_CipherInit_ex2(cipher, EVP_aes_256_gcm(), key, nonce, encrypts, NULL) &&
              EVP_CipherUpdate(cipher, NULL, &size, header, HEADER_SIZE) &&
              EVP_CipherUpdate(cipher, output, &size, (const unsigned char *)input.data,
                               (int)input.size) &&
              (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) > 0) &&
              EVP_CipherFinal_ex(cipher, output, &size) &&
              (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag) > 0);
    EVP_CIPHER_CTX_free(cipher);
    return ok;
}

void entry_encrypt(const struct store_secret *secret, struct slice value, struct buf *out) {
    char *header = buf_reserve(out, value.size + ENTRY_OVERHEAD);
    char *body = header + HEADER_SIZE;
    header[0] = VERSION;
    random_fill(header + 1, NONCE_SIZE);
    if (!run_cipher(secret, true, header, value, body, body + value.size))
        abort(); /* only a lack of memory can cause this */
    out->size += value.size + ENTRY_OVERHEAD;
}

bool entry_decrypt(const struct store_secret *secret, struct slice entry, struct buf *out) {
    if (entry.size < ENTRY_OVERHEAD || entry.size - ENTRY_OVERHEAD > STORE_MAX_VALUE ||
        entry.data[0] != VERSION)
        return false;
    struct slice body = {entry.data + HEADER_SIZE, entry.size - ENTRY_OVERHEAD};
    char tag[TAG_SIZE];
    memcpy(tag, body.data + body.size, TAG_SIZE);
    if (!run_cipher(secret, false, entry.data, body, buf_reserve(out, body.size), tag))
        return false;
    out->size += body.size;
    return true;
}
