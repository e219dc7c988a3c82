/* Citations and images, which a message lists after its text. */
#include "translate/reply/writer.h"
#include "json/write.h"

/* An annotation's offsets count from the start of its part. A frame converts them to offsets in the
 * message's whole content. */
struct frame {
    size_t shift;      /* the number of characters before the annotation's part */
    size_t characters; /* the length of the whole content */
};

static size_t shifted(struct frame frame, const json *offset) {
    int64_t given = json_int(offset, 0);
    return frame.shift + (size_t)MAX(given, 0);
}

static void put_offset(struct buf *out, const char *key, struct frame frame, const json *offset) {
    json_put_int(out, key, (int64_t)MIN(shifted(frame, offset), frame.characters));
}

static bool is_cut_off(const json *annotation, struct frame frame) {
    const json *start = json_get(annotation, "start_index");
    if (!start)
        return shifted(frame, json_get(annotation, "index")) > frame.characters;
    return shifted(frame, start) >= frame.characters &&
           shifted(frame, json_get(annotation, "end_index")) > frame.characters;
}

static void put_url_citation(const json *annotation, struct frame frame, struct buf *out) {
    json_put_raw(out, NULL, S("{\"type\":\"url_citation\",\"url_citation\":{"));
    put_offset(out, "end_index", frame, json_get(annotation, "end_index"));
    put_offset(out, "start_index", frame, json_get(annotation, "start_index"));
    json_put_escaped(out, "title", json_escaped(json_get(annotation, "title")));
    json_put_escaped(out, "url", json_escaped(json_get(annotation, "url")));
    buf_add_text(out, "}}");
}

static void put_file_citation(const json *annotation, struct frame frame, struct buf *out) {
    static const char *const offsets[] = {"index", "start_index", "end_index", NULL};
    json_open_object(out, NULL);
    JSON_EACH(member, annotation) {
        json_put_name(out, json_key(member));
        if (slice_is_among(json_key(member), offsets))
            put_offset(out, NULL, frame, member);
        else
            json_put_compact(out, NULL, member);
    }
    json_close_object(out);
}

/* The image's media subtype: the format that the upstream names, or else a guess from the first
 * base64 characters. */
static struct slice image_format(const struct turn_event *image) {
    static const struct {
        const char *start;
        const char *subtype;
    } signatures[] = {{"UklGR", "webp"}, {"/9j", "jpeg"},      {"\\/9j", "jpeg"},
                      {"R0lGOD", "gif"}, {"PHN2Z", "svg+xml"}, {"PD94bW", "svg+xml"}};
    if (image->label.size)
        return slice_is(image->label, "svg") ? S("svg+xml") : image->label;
    for (size_t at = 0; at < COUNT_OF(signatures); at++)
        if (slice_starts_with(image->text, signatures[at].start))
            return slice_of(signatures[at].subtype);
    return S("png");
}

static void put_image(const struct turn_event *image, struct buf *out) {
    json_put_raw(out, NULL, S("{\"type\":\"image_url\",\"image_url\":{\"url\":\""));
    if (!slice_starts_with(image->text, "data:"))
        buf_printf(out, "data:image/%.*s;base64,", SLICE_ARGS(image_format(image)));
    buf_add(out, image->text);
    buf_add_text(out, "\"}}");
}

enum list { ANNOTATIONS, FILE_CITATIONS, IMAGES };

static void put_citation(enum list list, const struct turn_event *event, size_t characters,
                         struct buf *out) {
    struct arena arena = {0};
    struct frame frame = {event->size, characters};
    const json *annotation = json_parse(&arena, event->text, NULL);
    if (list == ANNOTATIONS && json_is(json_get(annotation, "type"), "url_citation") &&
        !is_cut_off(annotation, frame))
        put_url_citation(annotation, frame, out);
    if (list == FILE_CITATIONS && json_get(annotation, "file_id") && !is_cut_off(annotation, frame))
        put_file_citation(annotation, frame, out);
    arena_free(&arena);
}

static bool put_list(enum list list, const struct choice_writer *choice, struct buf *out) {
    static const char *const keys[] = {"annotations", "file_citations", "images"};
    size_t before = out->size;
    json_open_array(out, keys[list]);
    size_t opened = out->size;
    struct slice held = buf_slice(&choice->attachments);
    for (struct turn_event event; turn_next_held(&held, &event);) {
        if (list == IMAGES && event.kind == TURN_IMAGE)
            put_image(&event, out);
        else if (list != IMAGES && event.kind == TURN_CITATION)
            put_citation(list, &event, choice->characters, out);
    }
    bool has_elements = out->size > opened;
    json_close_array(out);
    if (!has_elements)
        out->size = before;
    return has_elements;
}

bool put_attachments(const struct choice_writer *choice, struct buf *out) {
    if (choice->attachments.size == 0)
        return false;
    bool annotated = put_list(ANNOTATIONS, choice, out);
    put_list(FILE_CITATIONS, choice, out);
    put_list(IMAGES, choice, out);
    return annotated;
}
