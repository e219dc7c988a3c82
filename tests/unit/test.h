/* What every unit test includes. Tests run with the repository's root as working directory. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buf.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_slice(actual, expected)                                                             \
    do {                                                                                           \
        struct buf copy_ = {0};                                                                    \
        buf_add(&copy_, actual);                                                                   \
        assert_string_equal(buf_text(&copy_), expected);                                           \
        assert_int_equal(copy_.size, strlen(expected));                                            \
        buf_free(&copy_);                                                                          \
    } while (0)
