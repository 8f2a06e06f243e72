#include "base/type.h"

const char *type_name(Type type) {
    static const char *const names[] = {[TYPE_FIELD] = "text",           [TYPE_TEXT] = "text",
                                        [TYPE_BOOLEAN] = "a boolean",    [TYPE_NUMBER] = "a number",
                                        [TYPE_FLOAT] = "a float",        [TYPE_SINGLE] = "a float",
                                        [TYPE_DATE] = "a date",          [TYPE_TIMESTAMP] = "a timestamp",
                                        [TYPE_HALF] = "a float",         [TYPE_MONTH] = "a month",
                                        [TYPE_INTERVAL] = "an interval", [TYPE_NULL] = "null",
                                        [TYPE_ANY] = "any value"};
    return names[type];
}
