/* The files in page/, as assets.cmake embeds them. */
#pragma once

#include "base/slice.h"

extern const struct slice page_html;
extern const struct slice page_css;
extern const struct slice page_js; /* all the scripts, concatenated */
