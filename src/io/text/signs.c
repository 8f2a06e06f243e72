#include "io/text/signs.h"

void signs_add(Signs *signs, Sign sign) {
    if (!signs->count || (signs->count == 1 && sign.answer != signs->items[0].answer))
        signs->items[signs->count++] = sign;
}

static const char *describe(const Cursor *cursor, const Sign *sign) {
    const char *gap = strstr(sign->reason, "%s");
    size_t before = gap ? (size_t)(gap - sign->reason) : strlen(sign->reason);
    return env_print(cursor->env, "%.*s%s%s (pass --%s %s=%s)", (int)before, sign->reason,
                     gap ? cell_quote(sign->value).text : "", gap ? gap + 2 : "", sign->option,
                     cursor->table->name, sign->setting);
}

bool signs_check(const Signs *signs, const Cursor *cursor, size_t at, const char *question) {
    if (!signs_conflict(signs)) return true;
    const char *place = cursor_place(cursor, at);
    const char *first = describe(cursor, &signs->items[0]), *second = describe(cursor, &signs->items[1]);
    TRY(place && first && second);
    return env_refuse(cursor->env, "%s: cannot tell %s: %s, but %s", place, question, first, second);
}
