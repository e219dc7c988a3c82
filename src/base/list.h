/* An intrusive, circular, doubly linked list. A zeroed link is in no list. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *previous;
    struct link *next;
};

/* The struct whose `member` is at `pointer`. */
#define OWNER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Declares `at` as each link in turn. The loop's body may remove the current link. */
#define LIST_EACH(at, list)                                                                        \
    for (struct link * (at) = (list)->next, *after_ = (at)->next; (at) != (list);                  \
         (at) = after_, after_ = (at)->next)

static inline void list_init(struct link *list) {
    list->previous = list->next = list;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link) {
    *link = (struct link){list->previous, list};
    list->previous->next = link;
    list->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct link *link) {
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (struct link){0};
}
