#include "config/source_files.h"

#include "config/text.h"

bool is_stream(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

const struct source_file *source_files_find(const struct source_files *files, const char *path) {
    VEC_EACH(file, &files->list)
        if (path && strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

bool source_files_read(struct source_files *files, const char *path, struct arena *arena,
                       struct slice *text, struct buf *why) {
    if (!files)
        return text_read_file(path, arena, text, why);
    struct source_file file = {.path = arena_copy(arena, slice_of(path)).data};
    stat(path, &file.status);
    if (files->previous && is_stream(path)) {
        const struct source_file *earlier = source_files_find(files->previous, path);
        if (!earlier)
            return explain(why, "%s is not a file, so it can be read only at start-up", path);
        *text = arena_copy(arena, earlier->text);
    } else if (!text_read_file(path, arena, text, why)) {
        return false;
    }
    file.text = arena_copy(arena, *text); /* a parser may edit the caller's copy */
    VEC_PUSH(&files->list, file);
    return true;
}

bool source_files_have_same_texts(const struct source_files *a, const struct source_files *b) {
    bool are_same = a->list.count == b->list.count;
    for (size_t at = 0; are_same && at < a->list.count; at++)
        are_same = slice_equal(a->list.items[at].text, b->list.items[at].text);
    return are_same;
}
