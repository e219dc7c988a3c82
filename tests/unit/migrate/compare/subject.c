#include "subject.h"

#include "base/hash.h"

enum { MAX_SENTENCES = 16, TOPIC_WORDS = 8 };

struct writer {
    uint64_t *seed;
    const json *subject;
    const json *wording;
    const struct facts *facts;
    struct arena arena;
    struct buf *out;
};

size_t roll(uint64_t *seed, size_t sides) {
    *seed = hash_quick(*seed + 1, S("roll"));
    return (size_t)(*seed >> 11) % MAX(sides, 1);
}

const json *element_at(const json *array, size_t index) {
    const json *element = json_first(array);
    for (index %= MAX(json_count(array), 1); index; index--)
        element = json_next(element);
    return element;
}

struct facts facts_draw(uint64_t *seed, const json *subject) {
    struct facts facts = {.item_count = LIST_LEN};
    facts.name = roll(seed, 1000);
    facts.small_figure = 2 + roll(seed, 9);
    facts.large_figure = 20 + roll(seed, 900);
    facts.is_no = roll(seed, 4) == 0;
    facts.is_negated = roll(seed, 4) == 0;
    facts.topic = roll(seed, SIZE_MAX);
    size_t items = json_count(json_get(subject, "items"));
    for (size_t at = 0, item = roll(seed, items); at < LIST_LEN; at++) {
        facts.items[at] = item;
        item += 1 + roll(seed, items / LIST_LEN);
    }
    return facts;
}

static void add_member(struct writer *writer, const char *name) {
    buf_add(writer->out, json_text(&writer->arena, json_get(writer->subject, name)));
}

static void add_element(struct writer *writer, const char *name, size_t index) {
    buf_add(writer->out,
            json_text(&writer->arena, element_at(json_get(writer->subject, name), index)));
}

/* One of a few words that belong to this request alone, the first ones more often. */
static void add_topic_word(struct writer *writer) {
    uint64_t word =
        writer->facts->topic + 1000 * roll(writer->seed, 1 + roll(writer->seed, TOPIC_WORDS));
    for (int letter = 0; letter < 7; letter++)
        buf_add_char(writer->out, (char)('a' + roll(&word, 26)));
}

static void add_template(struct writer *writer, struct slice template);

static void add_fact(struct writer *writer, struct slice *rest) {
    const struct facts *facts = writer->facts;
    if (slice_take_prefix(rest, "name")) {
        add_element(writer, "names", facts->name);
    } else if (slice_take_prefix(rest, "answer")) {
        add_element(writer, "answers", facts->is_no);
    } else if (slice_take_prefix(rest, "verdict")) {
        add_template(writer,
                     json_text(&writer->arena, element_at(json_get(writer->wording, "verdicts"),
                                                          facts->is_negated)));
    } else if (slice_take_prefix(rest, "list")) {
        for (size_t at = 0; at < facts->item_count; at++) {
            if (at)
                add_member(writer, at + 1 < facts->item_count ? "comma" : "and");
            add_element(writer, "items", facts->items[at]);
        }
    } else if (slice_take_prefix(rest, "topic")) {
        add_topic_word(writer);
    } else if (slice_take_prefix(rest, "w")) {
        add_element(writer, "numbers", facts->small_figure - 2);
    } else if (slice_take_prefix(rest, "n")) {
        buf_add_int(writer->out, (int64_t)facts->small_figure);
    } else if (slice_take_prefix(rest, "m")) {
        buf_add_int(writer->out, (int64_t)facts->large_figure);
    } else {
        buf_add_char(writer->out, '$');
    }
}

static void add_choice(struct writer *writer, struct slice choices) {
    size_t count = 1;
    for (size_t at = 0; at < choices.size; at++)
        count += choices.data[at] == '|';
    for (size_t skipped = roll(writer->seed, count); skipped; skipped--)
        slice_take_until(&choices, '|');
    add_template(writer, slice_take_until(&choices, '|'));
}

static void add_template(struct writer *writer, struct slice template) {
    while (template.size) {
        char first = template.data[0];
        template = slice_skip(template, 1);
        if (first == '{')
            add_choice(writer, slice_take_until(&template, '}'));
        else if (first == '$')
            add_fact(writer, &template);
        else
            buf_add_char(writer->out, first);
    }
}

void subject_add_answer(uint64_t *seed, const json *subject, const struct facts *facts,
                        struct buf *out) {
    struct writer writer = {seed, subject, json_get(subject, "wording"), facts, .out = out};
    const json *sentences[MAX_SENTENCES] = {0};
    size_t count = 0;
    JSON_EACH(sentence, json_get(writer.wording, "sentences")) {
        size_t place = roll(seed, count + 1);
        sentences[count++] = sentences[place];
        sentences[place] = sentence;
    }
    add_template(&writer, json_text(&writer.arena, json_get(writer.wording, "opening")));
    for (size_t at = 0; at < count; at++) {
        add_member(&writer, "space");
        add_template(&writer, json_text(&writer.arena, sentences[at]));
    }
    arena_free(&writer.arena);
}
