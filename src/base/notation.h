/* How a column of text writes its numbers and dates. */
#pragma once

#include "base/decimal.h"

typedef struct {
    DecimalMark mark;
    mpjoin_date_order dates;
    bool is_whole; /* its first rows hold only whole numbers, so `mark` is that of other columns */
} Notation;

/* What the caller has said, and else the convention. */
static inline Notation notation_given(const mpjoin_dialect *dialect) {
    DecimalMark given = dialect->decimal == ',' ? MARK_COMMA : MARK_PROVEN_POINT;
    return (Notation){.mark = dialect->decimal ? given : MARK_POINT, .dates = dialect->dates};
}
