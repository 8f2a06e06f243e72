#include "cli/report.h"

const Job report_job = {.name = "report",
                        .operands = "",
                        .summary = "",
                        .description = "",
                        .options = (const JobOption[]){{0}},
                        .examples = (const Example[]){{0}},
                        .build = job_read_operands};

void report_write(const Request *request, const volatile sig_atomic_t *cancel) {
    (void)cancel;
    env_record(request->env, MPJOIN_BAD_USAGE, "report is not written yet");
}
