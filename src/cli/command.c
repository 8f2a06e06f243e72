/* Parsing the command line. Options are gathered first and applied once the job is known. */
#include "cli/command.h"

#include <getopt.h>
#include <string.h>

#include "base/shell.h"
#include "cli/dialects.h"
#include "cli/lookups.h"

/* What getopt_long() returns for an operand, and for the first option that has no letter. */
enum { OPERAND = 1, FIRST_CODE = 256 };

static int code_of(const Option *option) {
    return option->letter ? option->letter : FIRST_CODE + (int)(option - all_options);
}

static const Option *option_with_code(int code) {
    for (const Option *option = all_options; option->name; option++)
        if (code_of(option) == code) return option;
    return nullptr;
}

static bool describe_to_getopt(Env *env, Buffer *letters, Buffer *names) {
    TRY(buffer_print(env, letters, "-:"));
    for (const Option *option = all_options; option->name; option++) {
        struct option entry = {option->name, option->value ? required_argument : no_argument, nullptr,
                               code_of(option)};
        TRY(buffer_append(env, names, &entry, sizeof entry));
        if (option->letter) TRY(buffer_print(env, letters, "%c%s", option->letter, option->value ? ":" : ""));
    }
    return buffer_append(env, names, &(struct option){}, sizeof(struct option));
}

static void record_misuse(Env *env, const char *argument) {
    const Option *option = option_with_code(optopt);
    if (option && option->value)
        env_record(env, MPJOIN_BAD_USAGE, "--%s needs a value: %s", option->name, option->value);
    else if (option)
        env_record(env, MPJOIN_BAD_USAGE, "--%s takes no value", option->name);
    else if (optopt)
        env_record(env, MPJOIN_BAD_USAGE, "unknown option -%c", optopt);
    else
        env_record(env, MPJOIN_BAD_USAGE, "unknown option %.200s", argument);
}

/* A query may begin with a comment, whose line must end somewhere. */
static bool is_commented_query(const char *argument) {
    return !optopt && strchr(argument, '\n');
}

/* Goes on after a misused option, to find the job whose help the message should point to. */
static bool gather(Request *request, int argc, char **argv) {
    Env *env = request->env;
    size_t most = 1;
    for (int i = 0; i < argc; i++)
        most += argv[i][0] == '-' ? strlen(argv[i]) : 1; /* letters may be bundled */
    TRY(request->paths = env_alloc(env, most * sizeof *request->paths));
    TRY(request->settings = env_alloc(env, most * sizeof *request->settings));
    Buffer letters = {}, names = {};
    TRY(describe_to_getopt(env, &letters, &names));

    for (int code;
         (code = getopt_long(argc, argv, letters.data, (struct option *)names.data, nullptr)) != -1;) {
        const Option *option = option_with_code(code);
        if (code == OPERAND)
            request->paths[request->path_count++] = optarg;
        else if (option)
            request->settings[request->setting_count++] = (Setting){option, optarg};
        else if (is_commented_query(argv[optind - 1]))
            request->paths[request->path_count++] = argv[optind - 1];
        else
            record_misuse(env, argv[optind - 1]);
    }
    while (optind < argc)
        request->paths[request->path_count++] = argv[optind++];
    return true;
}

static void drop_operand(Request *request) {
    request->paths++;
    request->path_count--;
}

static bool choose_job(Command *command) {
    Request *request = &command->request;
    if (request->path_count && strcmp(request->paths[0], "help") == 0) {
        command->action = SHOW_HELP;
        drop_operand(request);
    }
    if (job_was_given(request, "version")) command->action = SHOW_VERSION;
    if (job_was_given(request, "help")) command->action = SHOW_HELP;

    const Job *named = request->path_count ? job_named(request->paths[0]) : nullptr;
    command->job = named ? named : &sales_job;
    command->job_is_named = named != nullptr;
    if (named) drop_operand(request);
    if (!named && request->path_count != 0 && request->path_count != 2)
        return env_refuse(request->env, "unknown job \"%.200s\"", request->paths[0]);
    return !env_failed(request->env);
}

static bool apply_settings(Request *request, const Job *job) {
    Env *env = request->env;
    TRY(request->joins = env_alloc(env, (request->setting_count + 1) * sizeof *request->joins));
    request->plan.joins = request->joins;
    for (size_t i = 0; i < request->setting_count; i++) {
        const Setting *setting = &request->settings[i];
        const Option *option = setting->option;
        if (!job_takes(job, option)) return env_refuse(env, "%s does not take --%s", job->name, option->name);
        if (lookups_own(job, option)) {
            TRY(lookups_apply(request, setting));
        } else if (option->place == IN_REQUEST) {
            void *field = (char *)request + option->offset;
            TRY(option->parse(env, option, setting->text, field));
        }
    }
    request->plan.fixed_decimals = job_was_given(request, "decimals");
    return lookups_finish(request);
}

/* A later --memory may override a script's, but a second --where would silently change the answer. */
static bool refuse_repeats(const Request *request, const Job *job) {
    for (size_t i = 0; i < request->setting_count; i++) {
        const Option *option = request->settings[i].option;
        bool may_repeat = option->is_repeatable || lookups_own(job, option);
        if (!option->value || (option->group & ~(unsigned)TOP_OPTIONS) || may_repeat) continue;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (request->settings[earlier].option == option)
                return env_refuse(request->env, "--%s is given twice", option->name);
    }
    return true;
}

static bool refuse_idle_options(const Request *request) {
    for (size_t i = 0; i < request->setting_count; i++) {
        const Option *option = request->settings[i].option;
        if (option->group == TOP_OPTIONS && !request->plan.top.count)
            return env_refuse(request->env, "--%s needs --top N", option->name);
        if (option->group == CHECKPOINT_OPTIONS && !request->plan.checkpoint.directory)
            return env_refuse(request->env, "--%s needs --checkpoint DIR", option->name);
    }
    return true;
}

static bool record_command(Request *request, int argc, char **argv) {
    Buffer line = {};
    TRY(buffer_print(request->env, &line, "mpjoin"));
    for (int i = 1; i < argc; i++)
        TRY(append_shell_word(request->env, &line, argv[i]));
    request->plan.command = line.data;
    return true;
}

static bool parse(Command *command, int argc, char **argv) {
    Request *request = &command->request;
    TRY(gather(request, argc, argv) && choose_job(command));
    if (command->action != RUN_JOB) return true;
    const Job *job = command->job;
    request->plan.label = job->name;
    request->plan.testing = (mpjoin_testing){number_in_environment("MPJOIN_TEST_BLOCK"),
                                             number_in_environment("MPJOIN_TEST_BUDGET")};
    return apply_settings(request, job) && refuse_repeats(request, job) && job->build(request) &&
           refuse_idle_options(request) && dialects_apply(request) && record_command(request, argc, argv);
}

bool command_parse(Env *env, int argc, char **argv, Command *command) {
    *command = (Command){.request.env = env};
    if (parse(command, argc, argv)) return true;
    if (command->job_is_named)
        env_hint(env, "see: mpjoin %s --help", command->job->name);
    else
        env_hint(env, "see: mpjoin --help");
    return false;
}
