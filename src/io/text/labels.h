/* Telling a table's totals and notes from its data, by their labels in many languages. */
#pragma once

#include "io/text/row.h"

enum { LABEL_FIELDS = 16 }; /* a label stands among the first fields */

/* Whether the row is labelled Total, Sum or the like. `starts` has those of a row of so many fields. */
bool is_labelled_total(const RowText *text, const uint32_t *starts, size_t fields);

/* Whether the row may follow a total: it fills one field of several, or is labelled Average or the like. */
bool is_note(const RowText *text, const uint32_t *starts, size_t fields, size_t width);
