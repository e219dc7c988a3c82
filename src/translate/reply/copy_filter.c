#include <ctype.h>

#include "translate/reply/filters.h"
#include "translate/reply/text_hash.h"

/* The filter remembers the earlier message's first HEAD_SIZE bytes, and a hash of its whole text. A
 * new message that differs within those bytes is passed on at once. Any other is held until it is
 * as long as the earlier message, so that the hashes can be compared. */
enum { HEAD_SIZE = 64 };

struct copy_filter {
    struct turn_stage stage; /* holds a message's events while the message may be a copy */
    size_t message;          /* the index of the latest message */
    size_t original;         /* the index of the message that `message` copies, or else `message` */
    bool is_undecided;
    struct exact_hash passed;   /* of the text passed on for message `original` */
    char head[HEAD_SIZE];       /* the start of that text */
    struct exact_hash repeated; /* of the held text, at most `passed.size` bytes of it */
};

static void pass(struct copy_filter *filter, struct turn_event event) {
    if (event.kind == TURN_TEXT) {
        size_t size = MIN(filter->passed.size, HEAD_SIZE);
        memcpy(filter->head + size, event.text.data, MIN(event.text.size, HEAD_SIZE - size));
        filter->passed = exact_hash_add(filter->passed, event.text);
    }
    event.index = filter->original;
    turn_pass(&filter->stage, &event);
}

/* Passes on the held message. If it is a copy, the part that repeats the earlier message is left
 * out. */
static void decide(struct copy_filter *filter, bool is_copy) {
    size_t text_left = is_copy ? filter->passed.size : 0;
    size_t tokens_left = text_left; /* the bytes of repeated text whose logprobs must be skipped */
    if (!is_copy) {
        filter->original = filter->message;
        filter->passed = (struct exact_hash){0};
    }
    filter->is_undecided = false;
    struct slice held = buf_slice(&filter->stage.held);
    for (struct turn_event event; turn_next_held(&held, &event);) {
        bool is_repeated = event.kind == TURN_LOGPROB && tokens_left;
        if (is_repeated)
            tokens_left -= MIN(tokens_left, event.size);
        if (event.kind == TURN_TEXT) {
            size_t skipped = MIN(text_left, event.text.size);
            text_left -= skipped;
            event.text = slice_skip(event.text, skipped);
            is_repeated = event.text.size == 0;
        }
        if (!is_repeated)
            pass(filter, event);
    }
    buf_free(&filter->stage.held);
}

static bool has_repeated_all(const struct copy_filter *filter) {
    return exact_hash_equal(filter->repeated, filter->passed);
}

/* Whether the repeated text ends in the middle of a word of the new message. A short message can be
 * a prefix of the next one by chance, as "No" is of "Nothing". */
static bool splits_word(const struct copy_filter *filter, char next) {
    enum { SHORT_MESSAGE_LEN = 16 };
    return filter->passed.size < SHORT_MESSAGE_LEN && isalnum((unsigned char)next) &&
           isalnum((unsigned char)filter->head[filter->passed.size - 1]);
}

static void compare(struct copy_filter *filter, struct slice text) {
    size_t at = filter->repeated.size;
    struct slice repeat = slice_head(text, filter->passed.size - at);
    struct slice head = slice_skip((struct slice){filter->head, HEAD_SIZE}, at);
    filter->repeated = exact_hash_add(filter->repeated, repeat);
    if (!slice_equal(slice_head(head, repeat.size), slice_head(repeat, head.size)))
        decide(filter, false);
    else if (repeat.size < text.size)
        decide(filter, has_repeated_all(filter) && !splits_word(filter, text.data[repeat.size]));
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct copy_filter *filter = (struct copy_filter *)stage;
    bool is_of_text = turn_belongs_to_message(event) && event->kind != TURN_REFUSAL;
    bool is_of_another = is_of_text && event->index != filter->message;
    bool begins_message = is_of_another && event->kind != TURN_CITATION;
    if (filter->is_undecided &&
        (begins_message || event->kind == TURN_CALL || event->kind == TURN_END))
        decide(filter, has_repeated_all(filter));
    if (begins_message) {
        filter->message = event->index;
        filter->repeated = (struct exact_hash){0};
        filter->is_undecided = true;
        if (filter->passed.size == 0)
            decide(filter, false);
    }
    if (!is_of_text || event->index != filter->message) {
        turn_pass(stage, event);
    } else if (!filter->is_undecided) {
        pass(filter, *event);
    } else {
        turn_hold(&stage->held, event);
        if (event->kind == TURN_TEXT)
            compare(filter, event->text);
    }
}

struct turn_stage *copy_filter_new(void) {
    struct copy_filter *filter = alloc_bytes(sizeof *filter);
    *filter = (struct copy_filter){.stage = {.take = take}};
    return &filter->stage;
}
