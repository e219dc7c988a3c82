#include "schema/equal.h"

#include "json/copy.h"
#include "json/write.h"

/* Appends a number's sign and significant digits, and returns the power of ten by which they are
 * multiplied. An exponent beyond 2^62 is read as 2^62. */
static int64_t add_digits(struct buf *out, struct slice number) {
    size_t start = out->size;
    if (slice_take_prefix(&number, "-"))
        buf_add_char(out, '-');
    size_t first = out->size;
    struct slice exponent = number;
    number = slice_take_until(&exponent, memchr(number.data, 'E', number.size) ? 'E' : 'e');
    int64_t power = 0;
    bool in_fraction = false;
    for (size_t at = 0; at < number.size; at++) {
        char c = number.data[at];
        power -= in_fraction;
        in_fraction |= c == '.';
        if (c != '.' && (c != '0' || out->size > first))
            buf_add_char(out, c);
    }
    if (out->size == first) {
        out->size = start;
        buf_add_char(out, '0');
        return 0;
    }
    for (; out->data[out->size - 1] == '0'; out->size--)
        power++;
    bool negative = slice_take_prefix(&exponent, "-");
    slice_take_prefix(&exponent, "+");
    uint64_t shift = 0;
    if (exponent.size && (!slice_to_uint(exponent, &shift) || shift > INT64_MAX / 2))
        shift = INT64_MAX / 2;
    return negative ? power - (int64_t)shift : power + (int64_t)shift;
}

bool json_is_whole(const json *value) {
    struct buf digits = {0};
    bool whole = json_kind(value) == JSON_NUMBER && add_digits(&digits, json_raw(value)) >= 0;
    buf_free(&digits);
    return whole;
}

/* JSON can spell one number or string in many ways. This writes the canonical spelling. */
static bool respell(const void *context, const json *value, const json *parent, size_t depth,
                    struct buf *out) {
    (void)context, (void)parent, (void)depth;
    if (json_kind(value) == JSON_NUMBER) {
        json_put_key(out, NULL);
        int64_t power = add_digits(out, json_raw(value));
        buf_add_char(out, 'e');
        buf_add_int(out, power);
    } else if (json_kind(value) == JSON_STRING) {
        struct arena arena = {0};
        json_put_string(out, NULL, json_text(&arena, value));
        arena_free(&arena);
    }
    return json_kind(value) == JSON_NUMBER || json_kind(value) == JSON_STRING;
}

void json_add_canonical(struct buf *out, const json *value) {
    json_put_copy(out, NULL, value, &(struct json_copier){.replace = respell, .sort_keys = true});
}

bool json_equal(const json *a, const json *b) {
    if (json_kind(a) != json_kind(b))
        return false;
    if (slice_equal(json_raw(a), json_raw(b)))
        return true;
    struct buf left = {0};
    struct buf right = {0};
    json_add_canonical(&left, a);
    json_add_canonical(&right, b);
    bool equal = slice_equal(buf_slice(&left), buf_slice(&right));
    buf_free(&left);
    buf_free(&right);
    return equal;
}
