#include "translate/request/parts.h"

/* A content part. `payload` is the member that has the same name as the part's type. */
struct part {
    const char *type;
    const json *payload;
    const json *breakpoint;
};

static bool read_part(struct context *c, const struct path *path, const json *object,
                      unsigned kinds, struct part *part) {
    return READ_OBJECT(c, path, object, {"type", STRING, UNUSED_VALUE},
                       {part->type, kinds | REQUIRED, &part->payload},
                       {"prompt_cache_breakpoint", ANY, &part->breakpoint});
}

static void put_text(struct context *c, const char *key, const json *text, const json *name) {
    json_put_raw(c->json, key, S("\""));
    if (name) {
        add_borrowed_text(c, name);
        buf_add_text(c->json, ": ");
    }
    add_borrowed_text(c, text);
    buf_add_char(c->json, '"');
}

static bool put_image(struct context *c, const struct path *path, const json *image) {
    const json *url = image;
    const json *detail = NULL;
    if (json_kind(image) == JSON_OBJECT &&
        !READ_OBJECT(c, path, image, {"url", STRING | REQUIRED, &url}, {"detail", STRING, &detail}))
        return false;
    put_borrowed(c, "image_url", url);
    json_put_raw(c->json, "detail", json_is_empty(detail) ? S("\"auto\"") : json_raw(detail));
    return true;
}

static bool put_file(struct context *c, const struct path *path, const json *file) {
    const json *id;
    const json *data;
    const json *url;
    const json *name;
    if (!READ_OBJECT(c, path, file, {"file_id", STRING, &id}, {"file_data", STRING, &data},
                     {"file_url", STRING, &url}, {"filename", STRING, &name}))
        return false;
    /* Responses takes only one source for a file, and a filename only with file_data. Some servers'
     * Chat endpoints accept a URL in file_data. */
    bool is_link = slice_starts_with(json_escaped(data), "https://");
    if (!json_is_empty(data)) {
        put_borrowed(c, "filename", is_link ? NULL : name);
        put_borrowed(c, is_link ? "file_url" : "file_data", data);
    } else if (!json_is_empty(id)) {
        put_borrowed(c, "file_id", id);
    } else if (!json_is_empty(url)) {
        put_borrowed(c, "file_url", url);
    } else {
        return invalid(c, path, "it needs 'file_id' or 'file_data'");
    }
    return true;
}

static bool put_audio(struct context *c, const struct path *path, const json *audio) {
    const json *data;
    const json *format;
    if (!READ_OBJECT(c, path, audio, {"data", STRING | REQUIRED, &data},
                     {"format", STRING | REQUIRED, &format}))
        return false;
    json_put_raw(c->json, "audio_url", S("\""));
    if (!slice_starts_with(json_escaped(data), "data:")) {
        buf_add_text(c->json, "data:audio/");
        buf_add(c->json, json_is(format, "mp3") ? S("mpeg") : json_escaped(format));
        buf_add_text(c->json, ";base64,");
    }
    add_borrowed_text(c, data);
    buf_add_char(c->json, '"');
    return true;
}

static const struct part_mapping {
    const char *chat;
    unsigned kinds;
    const char *opening;
    bool (*put)(struct context *c, const struct path *path, const json *payload);
} part_mappings[] = {
    {"text", STRING, "{\"type\":\"input_text\"", NULL},
    {"image_url", OBJECT | STRING, "{\"type\":\"input_image\"", put_image},
    {"file", OBJECT, "{\"type\":\"input_file\"", put_file},
    {"input_audio", OBJECT, "{\"type\":\"input_audio\"", put_audio},
};

bool put_part(struct context *c, const struct path *path, const json *object, const json **name) {
    const json *type = json_get(object, "type");
    const struct part_mapping *mapping = part_mappings;
    while (mapping < part_mappings + COUNT_OF(part_mappings) && !json_is(type, mapping->chat))
        mapping++;
    if (mapping == part_mappings + COUNT_OF(part_mappings))
        return refuse_part(c, path, object, "'text', 'image_url', 'file' or 'input_audio'");
    struct part part = {.type = mapping->chat};
    if (!read_part(c, path, object, mapping->kinds, &part))
        return false;
    json_put_raw(c->json, NULL, slice_of(mapping->opening));
    if (!mapping->put) {
        put_text(c, "text", part.payload, *name);
        *name = NULL;
    } else if (!mapping->put(c, AT_MEMBER(path, mapping->chat), part.payload)) {
        return false;
    }
    json_put_value(c->json, "prompt_cache_breakpoint", part.breakpoint);
    json_close_object(c->json);
    return true;
}

static bool has_text_part(const json *content) {
    JSON_EACH(part, content)
        if (json_is(json_get(part, "type"), "text"))
            return true;
    return false;
}

bool put_content(struct context *c, const struct path *path, const char *key, const json *content,
                 const json *name) {
    if (!json_first(content)) {
        put_text(c, key, content, name);
        return true;
    }
    json_open_array(c->json, key);
    if (name && !has_text_part(content)) {
        json_put_raw(c->json, NULL, slice_of(part_mappings[0].opening));
        put_text(c, "text", NULL, name);
        json_close_object(c->json);
    }
    struct path at = {.parent = path};
    JSON_EACH(part, content) {
        if (!put_part(c, &at, part, &name))
            return false;
        at.index++;
    }
    json_close_array(c->json);
    return true;
}

bool is_plain_text(const json *content) {
    JSON_EACH(part, content)
        if (!json_is(json_get(part, "type"), "text") ||
            json_is_set(json_get(part, "prompt_cache_breakpoint")))
            return false;
    return true;
}

/* The type that a part of an assistant message must have. */
static const char *text_type(const json *part) {
    return json_is(json_get(part, "type"), "refusal") ? "refusal" : "text";
}

bool is_blank(const json *content) {
    JSON_EACH(part, content) {
        const char *type = text_type(part);
        if (!json_is(json_get(part, "type"), type) || !json_is(json_get(part, type), ""))
            return false;
    }
    return json_escaped(content).size == 0;
}

static void add_piece(struct context *c, const json *text, const char **separator,
                      const char *later_separator) {
    if (json_escaped(text).size) {
        buf_add_text(c->json, *separator);
        add_borrowed_text(c, text);
        *separator = later_separator;
    }
}

bool add_content_text(struct context *c, const struct path *path, const json *content,
                      const char **separator, const char *later_separator) {
    add_piece(c, content, separator, later_separator);
    struct path at = {.parent = path};
    for (const json *object = json_first(content); object; object = json_next(object), at.index++) {
        struct part part = {.type = text_type(object)};
        bool is_text = json_is(json_get(object, "type"), part.type);
        if (is_text ? !read_part(c, &at, object, STRING, &part)
                    : !refuse_part(c, &at, object, "'text' or 'refusal'"))
            return false;
        if (part.breakpoint)
            dropped(c, AT_MEMBER(&at, "prompt_cache_breakpoint"),
                    "assistant text cannot carry one");
        add_piece(c, part.payload, separator, later_separator);
    }
    return true;
}

/* The URL of the image in `part`, or NULL. SDKs allow only text in a tool message, so text that is
 * a data URL counts as an image too. */
static const json *image_in(const json *part) {
    const json *image = json_get(part, "image_url");
    const json *text = json_kind(part) == JSON_OBJECT ? json_get(part, "text") : part;
    if (image)
        return json_kind(image) == JSON_OBJECT ? json_get(image, "url") : image;
    return slice_starts_with(json_escaped(text), "data:image") ? text : NULL;
}

bool has_screenshot(const json *content) {
    JSON_EACH(part, content)
        if (image_in(part))
            return true;
    return image_in(content) != NULL;
}

bool put_screenshot(struct context *c, const struct path *path, const json *content) {
    const json *url = image_in(content);
    const json *detail = NULL;
    JSON_EACH(part, content) {
        if (!url && (url = image_in(part)))
            detail = json_get(json_get(part, "image_url"), "detail");
        else
            dropped(c, path, "a computer call's result is one screenshot");
    }
    if (json_kind(url) != JSON_STRING)
        return invalid(c, path,
                       "the result of a computer call must be a screenshot, as an "
                       "image_url part or a data URL");
    json_put_raw(c->json, "output", S("{\"type\":\"computer_screenshot\""));
    put_borrowed(c, "image_url", url);
    json_put_value(c->json, "detail", detail);
    json_close_object(c->json);
    return true;
}
