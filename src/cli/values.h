/* The kinds of value that options take, each with the type of the field that it fills. */
#pragma once

#include "cli/options.h"

Parser parse_flag;         /* bool */
Parser parse_text;         /* const char *, not empty */
Parser parse_choice;       /* an enum, in the order of Option.value */
Parser parse_count;        /* uint64_t */
Parser parse_small_count;  /* unsigned */
Parser parse_real;         /* double */
Parser parse_size;         /* uint64_t, from 64M, 1.5G or 2GiB */
Parser parse_delimiter;    /* mpjoin_dialect */
Parser parse_comment;      /* char */
Parser parse_footer;       /* int */
Parser parse_decimal_mark; /* char */
Parser parse_table;        /* TableList, which it adds to */

bool table_list_add(Env *env, TableList *list, mpjoin_table table);
