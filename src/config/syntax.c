#include "config/syntax.h"

#include "base/wrap.h"
#include "config/config.h"

enum { HELP_COLUMN = 28, WIDTH = 80 };

static void add_roff(struct buf *out, struct slice line) {
    if (slice_starts_with(line, ".") || slice_starts_with(line, "'"))
        buf_add_text(out, "\\&");
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] == '\\' || line.data[at] == '-')
            buf_add_char(out, '\\');
        buf_add_char(out, (char)(line.data[at] == '\\' ? 'e' : line.data[at]));
    }
    buf_add_char(out, '\n');
}

static void add_cell(struct buf *out, struct slice text, bool is_code) {
    buf_add_text(out, is_code && text.size ? " `" : " ");
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == '|' || (text.data[at] == '*' && !is_code))
            buf_add_char(out, '\\');
        buf_add_char(out, text.data[at]);
    }
    buf_add_text(out, is_code && text.size ? "` |" : " |");
}

static void add_prose(struct buf *out, enum help_style style, const char *prose) {
    for (struct slice rest = slice_of(prose); rest.size;) {
        struct slice line = slice_take_until(&rest, '\n');
        bool is_verbatim = slice_starts_with(line, " ");
        if (style == HELP_TEXT && is_verbatim) {
            buf_printf(out, "%.*s\n", SLICE_ARGS(line));
        } else if (style == HELP_TEXT) {
            add_wrapped(out, line, 0, WIDTH);
        } else if (line.size) {
            buf_add_text(out, is_verbatim ? ".nf\n" : ".br\n");
            add_roff(out, line);
            buf_add_text(out, is_verbatim ? ".fi\n" : "");
        } else {
            buf_add_text(out, ".PP\n");
        }
    }
}

/* Appends "--listen ADDRESS" or "rename = MODEL". */
static void add_form(struct buf *out, const struct option_spec *option, bool is_key) {
    const char *value = option->value ? option->value : option->type->value;
    if (is_key)
        buf_printf(out, "%s = %s", option->name, value);
    else if (option->type->is_secret)
        buf_printf(out, "--%s-file FILE", option->name);
    else
        buf_printf(out, "--%s%s%s", option->name, value ? " " : "", value ? value : "");
}

static void add_meaning(struct buf *out, const struct option_spec *option, bool is_key) {
    buf_add_text(out, option->help);
    if (option->type->is_secret && is_key) {
        buf_printf(out, "; %s-file names a file that holds it", option->name);
    } else if (option->type->is_secret) {
        buf_add_text(out, "; may instead be given directly in ");
        option_add_variable(out, option);
    }
}

struct listing {
    enum help_style style;
    bool are_keys;
    bool shows_reloads;
};

static void add_option(struct buf *out, struct listing listing, const struct option_spec *option) {
    struct buf form = {0};
    struct buf meaning = {0};
    add_form(&form, option, listing.are_keys);
    add_meaning(&meaning, option, listing.are_keys);
    if (listing.style != HELP_MARKDOWN && option->default_text && option->type->value)
        buf_printf(&meaning, " (default: %s)", option->default_text);
    if (listing.style == HELP_MARKDOWN) {
        buf_add_char(out, '|');
        add_cell(out, buf_slice(&form), true);
        add_cell(out, slice_of(option->default_text), true);
        if (listing.shows_reloads)
            add_cell(out, option->reloads ? S("yes") : S(""), false);
        add_cell(out, buf_slice(&meaning), false);
        buf_add_char(out, '\n');
    } else if (listing.style == HELP_MAN) {
        buf_add_text(out, ".TP\n.B ");
        add_roff(out, buf_slice(&form));
        add_roff(out, buf_slice(&meaning));
    } else {
        bool is_long = form.size + 4 > HELP_COLUMN;
        buf_printf(out, "  %s%s%*s", buf_text(&form), is_long ? "\n" : "",
                   is_long ? HELP_COLUMN : HELP_COLUMN - 2 - (int)form.size, "");
        add_wrapped(out, buf_slice(&meaning), HELP_COLUMN, WIDTH);
    }
    buf_free(&form);
    buf_free(&meaning);
}

static void add_table_head(struct buf *out, struct listing listing) {
    buf_printf(out, "| %s | Default |%s Meaning |\n|---|---|%s---|\n",
               listing.are_keys ? "Key" : "Option", listing.shows_reloads ? " Reloads |" : "",
               listing.shows_reloads ? "---|" : "");
}

static void add_heading(struct buf *out, const struct syntax *syntax, enum help_style style) {
    struct buf usage = {0};
    buf_printf(&usage, "chat2responses %s [OPTIONS]%s%s", syntax->name,
               syntax->arguments ? " " : "", syntax->arguments ? syntax->arguments : "");
    if (style == HELP_MAN) {
        buf_add_text(out, ".SS ");
        add_roff(out, buf_slice(&usage));
    } else {
        buf_printf(out, "Usage: %s\n\n", buf_text(&usage));
    }
    add_prose(out, style, syntax->about);
    buf_add_text(out, style == HELP_TEXT ? "\nOptions:\n" : "");
    buf_free(&usage);
}

void syntax_describe(const struct syntax *syntax, enum help_style style, struct buf *out) {
    struct listing listing = {.style = style, .shows_reloads = syntax->serves};
    if (style == HELP_MARKDOWN)
        add_table_head(out, listing);
    else
        add_heading(out, syntax, style);
    for (const struct option_spec *option = syntax->options; option && option->name; option++)
        add_option(out, listing, option);
    for (const struct option_spec *option = config_options; option->name; option++)
        if (syntax->serves ||
            (syntax->shared && slice_is_among(slice_of(option->name), syntax->shared)))
            add_option(out, listing, option);
    if (syntax->serves && style != HELP_MARKDOWN) {
        add_prose(out, style, "\nKeys of a [model PATTERN] section in the config file:");
        syntax_describe_rules(style, out);
    }
    if (style == HELP_TEXT)
        add_prose(out, style, "\nEach option is also a variable: C2R_SOME_NAME for --some-name.");
}

void syntax_describe_rules(enum help_style style, struct buf *out) {
    struct listing listing = {.style = style, .are_keys = true};
    if (style == HELP_MARKDOWN)
        add_table_head(out, listing);
    for (const struct option_spec *option = rule_options; option->name; option++)
        add_option(out, listing, option);
}
