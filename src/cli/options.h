/* Every job and option of the program. Parsing, --help, the man page and completion all read these tables. */
#pragma once

#include "base/env.h"
#include "job.h"

typedef struct Option Option;

/* Parses `text` into `field`, or refuses it. */
typedef bool Parser(Env *env, const Option *option, const char *text, void *field);

typedef enum {
    IN_REQUEST, /* `offset` is into the Request */
    IN_DIALECT, /* into the dialect of every table, or of the one that the value names */
    IN_LOOKUP,  /* see lookups.h */
    IN_PROGRAM, /* --help and --version, which every job takes */
} Place;

struct Option {
    const char *name;
    const char *value; /* for the help; choices stand between '|'; NULL if there is none */
    Parser *parse;
    size_t offset;
    Place place;
    unsigned group;       /* an OptionGroup; 0 if a job must list it */
    const char *help;     /* within the group */
    uint64_t least, most; /* of a number; `least` is also the value of the first choice */
    char letter;
    bool is_repeatable;
};

typedef struct Setting {
    const Option *option;
    const char *text;
} Setting;

typedef struct {
    OptionGroup group;
    const char *title, *note;
} Section;

/* Each ends with a zeroed entry. */
extern const Option all_options[];
extern const Section all_sections[];
extern const Job *const all_jobs[];

extern const Job report_job;

/* NULL if there is none. */
const Option *option_named(const char *name);
const Job *job_named(const char *name);

bool job_lists(const Job *job, const Option *option);
bool job_takes(const Job *job, const Option *option);
