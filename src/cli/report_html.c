/* Escaping text for a page. */
#include "cli/report_html.h"

#include <string.h>

void html_text(Html *html, const char *text) {
    size_t size = strlen(text), capacity = 4 * size + 16;
    char *printable = env_alloc(html->env, capacity);
    if (!printable) return;
    escape_for_terminal(printable, capacity, text, size); /* a path need not be UTF-8 */
    for (const char *at = printable; *at;) {
        size_t plain = strcspn(at, "<>&\"'");
        html_put(html, "%.*s", (int)plain, at);
        at += plain;
        if (*at) html_put(html, "&#%d;", *at++);
    }
    env_free(html->env, printable);
}

void html_element(Html *html, const char *tag, const char *text) {
    html_put(html, "<%s>", tag);
    html_text(html, text);
    html_put(html, "</%s>", tag);
}
