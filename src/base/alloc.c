#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

void *alloc_checked(void *memory) {
    if (!memory) {
        fputs("chat2responses: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_resize(void *memory, size_t size) {
    return alloc_checked(realloc(memory, size ? size : 1));
}

void *alloc_zeroed(size_t size) {
    return alloc_checked(calloc(1, size ? size : 1));
}
