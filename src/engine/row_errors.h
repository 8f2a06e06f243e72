/* Reporting the first row, of all ranks, on which an expression has failed. The stage must be flushed. */
#pragma once

#include "engine/scan.h"

/* Fails the job if that row is of the scanned table or, with `is_final`, any row. */
bool row_errors_check(Run *run, bool is_final, bool *has_failed);

/* Fails the job if that row comes before the scan's fault, or is the fault. */
bool row_errors_raise_before_fault(Run *run, const Scan *scan);
