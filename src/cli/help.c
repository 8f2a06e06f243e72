/* Printing --help. */
#include "cli/help.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 26 };

const char program_description[] =
    "Runs SQL and MapReduce jobs on tables of text, Parquet or HDF5. Run it alone, under mpirun "
    "or under srun: the result is the same on any number of ranks. With no job named it runs sales, by "
    "default on ./order.txt and ./product.txt.";

const char exit_statuses[] =
    "0 done; 1 bad data, or a failed read or write; 2 bad usage; 75 stopped at a checkpoint.";

const Example program_examples[] = {
    {"Revenue per product, on 16 ranks", "mpirun -np 16 mpjoin sales order.txt product.txt -o revenue.csv"},
    {"Any question, in SQL", "mpjoin sql \"select c3, median(c4) from 'order.txt' group by c3 order by c3\""},
    {"The ten most frequent words", "mpjoin wordcount book.txt --top 10"},
    {"A job's options and examples", "mpjoin aggregate --help"},
    {0},
};

/* Continues a line that has reached `column`, and keeps the text to the right of `indent`. */
static void print_wrapped(const char *text, int column, int indent) {
    while (*text) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > WIDTH) column = printf("\n") - 1;
        column += printf("%*s%.*s", column <= indent ? indent - column : 1, "", size, text);
        text += size + (text[size] == ' ');
    }
    printf("\n");
}

static void print_option(const Option *option, const char *help) {
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
    column += printf("--%s", option->name);
    if (option->value) column += printf(" %s", option->value);
    if (column + 2 > HELP_COLUMN) column = printf("\n") - 1;
    print_wrapped(help, column, HELP_COLUMN);
}

static void print_examples(const Example *examples) {
    printf("\nExamples:\n");
    for (const Example *example = examples; example->command; example++)
        printf("  # %s\n  %s\n", example->purpose, example->command);
}

void help_print_program(void) {
    printf("Usage: mpjoin [JOB] [PATH...] [OPTION...]\n\n");
    print_wrapped(program_description, 0, 0);
    printf("\nJobs:\n");
    for (const Job *const *job = all_jobs; *job; job++)
        printf("  %-12s%s\n", (*job)->name, (*job)->summary);
    printf("\nOptions:\n");
    for (const Option *option = all_options; option->name; option++)
        if (option->place == IN_PROGRAM) print_option(option, option->help);
    print_examples(program_examples);
    printf("\nExit status:\n");
    print_wrapped(exit_statuses, 0, 2);
}

void help_print_job(const Job *job) {
    printf("Usage: mpjoin %s %s [OPTION...]\n\n", job->name, job->operands);
    print_wrapped(job->description, 0, 0);
    printf("\nOptions:\n");
    for (const JobOption *own = job->options; own->name; own++)
        print_option(option_named(own->name), own->help);
    for (const Section *section = all_sections; section->title; section++) {
        if (!(job->groups & section->group)) continue;
        printf("\n%s:\n", section->title);
        if (section->note) print_wrapped(section->note, 0, 2);
        for (const Option *option = all_options; option->name; option++)
            if (option->group == section->group) print_option(option, option->help);
    }
    print_examples(job->examples);
}
