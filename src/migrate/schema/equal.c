#include "migrate/schema/equal.h"

#include "base/vec.h"
#include "migrate/schema/lookup.h"
#include "json/write.h"

/* Appends a number's sign and digits, without zeros at either end, and returns their power of ten.
 * Exponents beyond 2^62 count as equal. */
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

/* By name; members of one name stay in their order. */
static int compare_members(const void *left, const void *right) {
    const json *a = *(const json *const *)left;
    const json *b = *(const json *const *)right;
    int order = slice_order(json_key(a), json_key(b));
    return order ? order : json_raw(a).data < json_raw(b).data ? -1 : 1;
}

static void add_object(struct buf *out, const json *object) {
    VEC(const json *) members = {0};
    JSON_EACH(member, object)
        VEC_PUSH(&members, member);
    if (members.count)
        qsort(members.items, members.count, sizeof(const json *), compare_members);
    buf_add_char(out, '{');
    VEC_EACH(member, &members) {
        json_put_name(out, json_key(*member));
        json_add_canonical(out, *member);
    }
    buf_add_char(out, '}');
    alloc_free(members.items);
}

void json_add_canonical(struct buf *out, const json *value) {
    struct arena arena = {0};
    switch (json_kind(value)) {
    case JSON_NUMBER: {
        int64_t power = add_digits(out, json_raw(value));
        if (power) {
            buf_add_char(out, 'e');
            buf_add_int(out, power);
        }
        break;
    }
    case JSON_STRING:
        buf_add_char(out, '"');
        json_add_escaped(out, json_text(&arena, value));
        buf_add_char(out, '"');
        break;
    case JSON_ARRAY:
        buf_add_char(out, '[');
        JSON_EACH(element, value) {
            json_put_key(out, NULL);
            json_add_canonical(out, element);
        }
        buf_add_char(out, ']');
        break;
    case JSON_OBJECT:
        add_object(out, value);
        break;
    default:
        buf_add(out, json_raw(value));
    }
    arena_free(&arena);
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
