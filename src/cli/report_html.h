/* Writing HTML. A failure stays in the Env and makes later calls do nothing, so check once at the end. */
#pragma once

#include "base/buffer.h"

typedef struct {
    Env *env;
    Buffer bytes;
} Html;

/* Markup and numbers only: anything that came from a file goes through html_text(). */
#define html_put(html, ...)                                                                                  \
    do {                                                                                                     \
        if (!env_failed((html)->env)) buffer_print((html)->env, &(html)->bytes, __VA_ARGS__);                \
    } while (0)

/* Safe within an element or a quoted attribute. */
void html_text(Html *html, const char *text);
void html_element(Html *html, const char *tag, const char *text);
