/* Dates are whole numbers of the form yyyymmdd. */
#pragma once

#include "base/cell.h"

/* Year first: 20170710, 2017-07-10 or 2017/7/10, and then perhaps a time, which is dropped. */
bool date_parse(Cell text, int64_t *date);
