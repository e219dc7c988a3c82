#include "unit/test.h"

#include <endian.h>
#include <openssl/evp.h>

#include "base/hash.h"

TEST(the_keyed_hash_is_openssls_siphash) {
    static const char text[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    const uint64_t key[] = {1234567, UINT64_MAX - 89};
    const uint64_t key_bytes[] = {htole64(key[0]), htole64(key[1])};
    size_t hash_size = sizeof(uint64_t);
    OSSL_PARAM params[] = {OSSL_PARAM_size_t("size", &hash_size), OSSL_PARAM_END};
    for (size_t size = 0; size < sizeof text; size++) {
        uint64_t expected = 0;
        assert_non_null(EVP_Q_mac(NULL, "SIPHASH", NULL, NULL, params, key_bytes, sizeof key_bytes,
                                  (const unsigned char *)text, size, (unsigned char *)&expected,
                                  sizeof expected, NULL));
        assert_int_equal(hash_keyed(key, (struct slice){text, size}), le64toh(expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_keyed_hash_is_openssls_siphash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
