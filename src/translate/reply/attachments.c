#include "translate/reply/attachments.h"

#include "base/alloc.h"
#include "json/write.h"

/* Where an annotation's offsets fall in the content. */
struct frame {
    size_t shift;
    size_t characters;
};

static size_t place(struct frame frame, const json *offset) {
    int64_t given = json_int(offset, 0);
    return frame.shift + (size_t)MAX(given, 0);
}

static void put_offset(struct buf *out, const char *key, struct frame frame, const json *offset) {
    json_put_int(out, key, (int64_t)MIN(place(frame, offset), frame.characters));
}

static bool is_cut_off(const json *annotation, struct frame frame) {
    const json *start = json_get(annotation, "start_index");
    if (!start)
        return place(frame, json_get(annotation, "index")) > frame.characters;
    return place(frame, start) >= frame.characters &&
           place(frame, json_get(annotation, "end_index")) > frame.characters;
}

static void put_url_citation(const json *annotation, struct frame frame, struct buf *out) {
    const json *url = json_get(annotation, "url");
    const json *title = json_get(annotation, "title");
    json_put_raw(out, NULL, S("{\"type\":\"url_citation\",\"url_citation\":{"));
    put_offset(out, "end_index", frame, json_get(annotation, "end_index"));
    put_offset(out, "start_index", frame, json_get(annotation, "start_index"));
    json_put_raw(out, "title", json_kind(title) == JSON_STRING ? json_raw(title) : S("\"\""));
    json_put_raw(out, "url", json_kind(url) == JSON_STRING ? json_raw(url) : S("\"\""));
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

static struct slice image_format(const struct turn_event *image) {
    if (image->label.size)
        return image->label;
    if (slice_starts_with(image->text, "UklGR"))
        return S("webp");
    return slice_contains(slice_head(image->text, 4), "/9j") ? S("jpeg") : S("png");
}

static void put_image(const struct turn_event *image, struct buf *out) {
    json_put_raw(out, NULL, S("{\"type\":\"image_url\",\"image_url\":{\"url\":\""));
    if (!slice_starts_with(image->text, "data:"))
        buf_printf(out, "data:image/%.*s;base64,", SLICE_ARGS(image_format(image)));
    buf_add(out, image->text);
    buf_add_text(out, "\"}}");
}

enum list { ANNOTATIONS, FILE_CITATIONS, IMAGES };

static void put_element(enum list list, const struct turn_event *event, size_t characters,
                        struct buf *out) {
    if (event->kind == TURN_IMAGE || list == IMAGES) {
        if (event->kind == TURN_IMAGE && list == IMAGES)
            put_image(event, out);
        return;
    }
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

static bool put_list(enum list list, struct slice held, size_t characters, struct buf *out) {
    static const char *const keys[] = {"annotations", "file_citations", "images"};
    size_t before = out->size;
    json_open_array(out, keys[list]);
    size_t opened = out->size;
    for (struct turn_event event; turn_unhold(&held, &event);)
        put_element(list, &event, characters, out);
    bool has_elements = out->size > opened;
    json_close_array(out);
    if (!has_elements)
        out->size = before;
    return has_elements;
}

bool attachments_put(struct slice held, size_t characters, struct buf *out) {
    if (held.size == 0)
        return false;
    bool annotated = put_list(ANNOTATIONS, held, characters, out);
    put_list(FILE_CITATIONS, held, characters, out);
    put_list(IMAGES, held, characters, out);
    return annotated;
}
