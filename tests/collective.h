/* Checks for the C test programs that run on several ranks. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpjoin/mpjoin.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

/* Each program prints here what it was doing. */
void describe_case(void);

[[noreturn]] static inline void check_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    describe_case();
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

/* Collective. All ranks have the same outcome, and it has one line of explanation just if it is a failure. */
static inline void check_outcome(const mpjoin_outcome *outcome, MPI_Comm comm) {
    static mpjoin_outcome first;
    first = *outcome;
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, comm);
    CHECK(outcome->status == first.status);
    CHECK(!strcmp(outcome->message, first.message) && !strcmp(outcome->hint, first.hint));
    CHECK((outcome->status != MPJOIN_OK) == (outcome->message[0] != '\0'));
    CHECK(!strchr(outcome->message, '\n') && !strstr(outcome->message, "internal error"));
    if (outcome->status != MPJOIN_OK) return;
    size_t counts = offsetof(mpjoin_outcome, rows_read);
    CHECK(!memcmp((const char *)outcome + counts, (const char *)&first + counts, sizeof first - counts));
}
