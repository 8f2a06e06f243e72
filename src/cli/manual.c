/* A build tool: writes the man page and the bash completion from the tables of jobs and options. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/help.h"

/* ---- The man page ---- */

static void put_roff(const char *text) {
    printf("\\&"); /* so that a leading '.' or quote is no request */
    for (; *text; text++) {
        switch (*text) {
        case '\\': printf("\\e"); break;
        case '-': printf("\\-"); break;
        case '\'': printf("\\(aq"); break;
        default: putchar(*text);
        }
    }
}

static void put_line(const char *before, const char *text) {
    printf("%s", before);
    put_roff(text);
    printf("\n");
}

static void put_option(const Option *option, const char *help) {
    printf(".TP\n\\fB");
    if (option->letter) printf("\\-%c, ", option->letter);
    put_roff("--");
    put_roff(option->name);
    put_line("\\fR ", option->value ? option->value : "");
    put_line("", help);
}

static void put_examples(const Example *examples) {
    for (const Example *example = examples; example->command; example++) {
        put_line(".PP\n", example->purpose);
        put_line(".RS\n", example->command);
        printf(".RE\n");
    }
}

static void put_job(const Job *job) {
    printf(".SS %s\n\\fBmpjoin %s\\fR", job->name, job->name);
    put_line(" ", job->operands);
    put_line(".PP\n", job->description);
    for (const JobOption *own = job->options; own->name; own++)
        put_option(option_named(own->name), own->help);
    put_examples(job->examples);
}

static void put_section(const Section *section) {
    printf(".SS %s\nFor", section->title);
    const char *separator = " ";
    for (const Job *const *job = all_jobs; *job; job++) {
        if (!((*job)->groups & section->group)) continue;
        printf("%s\\fB%s\\fR", separator, (*job)->name);
        separator = ", ";
    }
    put_line(".\n", section->note ? section->note : "");
    for (const Option *option = all_options; option->name; option++)
        if (option->group == section->group) put_option(option, option->help);
}

static void put_man_page(void) {
    printf(".TH MPJOIN 1 \"\" \"mpjoin %s\" \"User Commands\"\n.nh\n.ad l\n"
           ".SH NAME\nmpjoin \\- SQL, joins, totals, WordCount and top N on MPI\n"
           ".SH SYNOPSIS\n[\\fBmpirun\\fR ...] \\fBmpjoin\\fR [JOB] [PATH...] [OPTION...]\n",
           MPJOIN_VERSION);
    put_line(".SH DESCRIPTION\n", program_description);
    put_examples(program_examples);
    printf(".SH JOBS\n");
    for (const Job *const *job = all_jobs; *job; job++)
        put_job(*job);
    printf(".SH OPTIONS\n");
    for (const Option *option = all_options; option->name; option++)
        if (option->place == IN_PROGRAM) put_option(option, option->help);
    for (const Section *section = all_sections; section->title; section++)
        put_section(section);
    printf(".SH ENVIRONMENT\n.TP\n.B MPJOIN_ISA\nForces a kernel set: scalar, avx2, avx512 or neon.\n"
           ".TP\n.B TMPDIR\nWhere to spill, unless \\fB\\-\\-tmp\\fR is given.\n");
    put_line(".SH EXIT STATUS\n", exit_statuses);
    printf(".SH SEE ALSO\n.BR mpirun (1),\n.BR srun (1)\n");
}

/* ---- Completion ---- */

/* Of "CHAR|tab|blanks", the words that are no placeholders; of anything without a '|', none. */
static void put_choices(const char *choices) {
    if (!strchr(choices, '|')) return;
    while (*choices) {
        int size = (int)strcspn(choices, "|");
        if (islower((unsigned char)*choices)) printf("%.*s ", size, choices);
        choices += size + (choices[size] == '|');
    }
}

static void put_value_case(const Option *option) {
    printf("    --%s", option->name);
    if (option->letter) printf(" | -%c", option->letter);
    if (strstr(option->value, "PATH") || strcmp(option->value, "DIR") == 0) {
        printf(") return ;;\n"); /* leaves it to readline's file names */
        return;
    }
    printf(") files=no words='");
    put_choices(option->value);
    printf("' ;;\n");
}

static void put_job_case(const Job *job) {
    printf("    %s) operands='", job->name);
    put_choices(job->operands);
    printf("' options='");
    for (const Option *option = all_options; option->name; option++)
        if (job_takes(job, option)) printf("--%s ", option->name);
    printf("' ;;\n");
}

static void put_completion(void) {
    printf("# shellcheck shell=bash\n# Completion for mpjoin, generated from its option table.\n"
           "_mpjoin() {\n    local jobs='");
    for (const Job *const *job = all_jobs; *job; job++)
        printf("%s ", (*job)->name);
    printf("'\n"
           "    local current=$2 previous=$3 job='' files=yes word words operands options\n"
           "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
           "        if [[ -z $job && \" $jobs\" == *\" $word \"* ]]; then job=$word; fi\n"
           "    done\n"
           "    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi\n"
           "    case ${job:-sales} in\n");
    for (const Job *const *job = all_jobs; *job; job++)
        put_job_case(*job);
    printf("    esac\n    case $previous in\n");
    for (const Option *option = all_options; option->name; option++)
        if (option->value) put_value_case(option);
    printf("    *) if [[ $current == -* ]]; then words=$options; elif [[ $job ]]; then words=$operands; "
           "else words=$jobs; fi ;;\n"
           "    esac\n"
           "    if [[ $files == no ]]; then compopt +o default 2>/dev/null; fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -o default -F _mpjoin mpjoin\n");
}

static bool write_file(const char *path, void (*put)(void)) {
    if (freopen(path, "w", stdout)) {
        put();
        if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    }
    perror(path);
    return false;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        (void)fputs("usage: mpjoin_manual MAN_PAGE COMPLETION\n", stderr);
        return 2;
    }
    return write_file(argv[1], put_man_page) && write_file(argv[2], put_completion) ? 0 : 1;
}
