#include "json/api_error.h"

#include "json/write.h"

bool api_error_set(struct api_error *error, int status, const char *code, const char *format, ...) {
    api_error_free(error);
    error->status = status;
    buf_add_text(&error->code, code);
    va_list args;
    va_start(args, format);
    buf_vprintf(&error->message, format, args);
    va_end(args);
    return false;
}

void api_error_copy(struct api_error *to, const struct api_error *from) {
    to->status = from->status;
    buf_set(&to->message, buf_slice(&from->message));
    buf_set(&to->type, buf_slice(&from->type));
    buf_set(&to->param, buf_slice(&from->param));
    buf_set(&to->code, buf_slice(&from->code));
    buf_set(&to->extras, buf_slice(&from->extras));
}

static struct slice type_of(const struct api_error *error) {
    if (error->type.size)
        return buf_slice(&error->type);
    if (error->status == 429)
        return S("rate_limit_error");
    return error->status >= 500 ? S("server_error") : S("invalid_request_error");
}

void api_error_write(const struct api_error *error, struct buf *out) {
    buf_add_text(out, "{\"error\":{");
    json_put_string(out, "message", buf_slice(&error->message));
    json_put_string(out, "type", type_of(error));
    json_put_string_or_null(out, "param", buf_slice(&error->param));
    json_put_string_or_null(out, "code", buf_slice(&error->code));
    if (error->extras.size)
        json_put_raw(out, NULL, buf_slice(&error->extras));
    buf_add_text(out, "}}");
}

void api_error_free(struct api_error *error) {
    buf_free(&error->message);
    buf_free(&error->type);
    buf_free(&error->param);
    buf_free(&error->code);
    buf_free(&error->extras);
    error->status = 0;
}

void overload_error(struct api_error *error, const char *option) {
    api_error_set(error, 503, OVERLOADED_CODE,
                  "The proxy has too much in flight (%s). Try again shortly.", option);
}

bool over_budget_error(struct api_error *error, const struct claim *claim, size_t needed) {
    size_t limit = claim->budget->limit;
    if (!claim_is_hopeless(claim, needed))
        overload_error(error, "max-buffered");
    else if (claim->is_newcomer)
        api_error_set(error, 413, "request_too_large",
                      "The request needs %zu bytes of memory, and the limit is %zu (max-buffered).",
                      needed, limit);
    else
        api_error_set(error, 502, "upstream_reply_too_large",
                      "The upstream's reply does not fit in the %zu bytes of memory that requests "
                      "share (max-buffered).",
                      limit);
    return false;
}
