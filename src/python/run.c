/* From a call to a plan. The keywords are the options of `mpjoin sql`, so its parser reads them.
 *
 * Whatever is wrong with one rank's arguments becomes the plan's refusal: the other ranks are waiting. */
#include "python/module.h"

#include <getopt.h>

#include "base/names.h"
#include "cli/command.h"
#include "io/arrow/result.h"

/* The texts and lists are borrowed from the caller, which holds them until the run has ended. */
typedef struct {
    const char *query, *refusal;
    PyObject *options; /* [(name, value), ...] */
    PyObject *tables;  /* [(name, source), ...] */
    PyObject *comm;
    int scattered;
} Call;

static bool add_word(Env *env, Names *words, const char *option, const char *value) {
    const char *word = value ? env_print(env, "--%s=%s", option, value) : env_print(env, "--%s", option);
    return word && names_add(env, words, word);
}

static bool add_option(Env *env, Names *words, PyObject *pair) {
    const char *name, *value;
    TRY(PyArg_ParseTuple(pair, "sy", &name, &value));
    const Option *option = option_named(name);
    bool is_keyword = option && ((option->group & sql_job.groups) || !strcmp(name, "tables"));
    if (!is_keyword) return env_refuse(env, "there is no option \"%.200s\"", name);
    if (option->value) return add_word(env, words, name, value);
    if (!strcmp(value, "yes")) return add_word(env, words, name, nullptr);
    return !strcmp(value, "no") || env_refuse(env, "%s takes True or False", name);
}

/* Each table is named with a stand-in for its path, so that the options for single tables find it. */
static bool parse_options(Env *env, const Call *call, Command *command) {
    Names words = {};
    TRY(names_add(env, &words, "mpjoin") && names_add(env, &words, "sql") && names_add(env, &words, ""));
    for (Py_ssize_t i = 0; i < PyList_Size(call->options); i++)
        TRY(add_option(env, &words, PyList_GetItem(call->options, i)));
    for (Py_ssize_t i = 0; i < PyList_Size(call->tables); i++) {
        const char *name, *setting;
        PyObject *source;
        TRY(PyArg_ParseTuple(PyList_GetItem(call->tables, i), "sO", &name, &source));
        TRY((setting = env_print(env, "%s=-", name)) && add_word(env, &words, "table", setting));
    }
    optind = 0; /* makes getopt start afresh */
    return command_parse(env, (int)words.count, (char **)words.items, command);
}

/* A source is a list of paths, a stream's capsule, or buffers. */
static bool set_source(Env *env, mpjoin_table *table, PyObject *source) {
    table->paths = nullptr;
    if (!PyList_Check(source)) {
        table->arrow = PyTuple_Check(source) ? stream_of_buffers(env, source)
                                             : PyCapsule_GetPointer(source, STREAM_CAPSULE);
        return table->arrow != nullptr;
    }
    const char **paths = env_alloc(env, ((size_t)PyList_Size(source) + 1) * sizeof *paths);
    TRY(table->paths = paths);
    for (Py_ssize_t i = 0; i < PyList_Size(source); i++)
        TRY(PyArg_Parse(PyList_GetItem(source, i), "y", &paths[i]));
    return true;
}

static bool make_plan(Env *env, const Call *call, mpjoin_plan *plan) {
    Command command;
    if (call->refusal) return env_refuse(env, "%s", call->refusal);
    TRY(parse_options(env, call, &command));
    for (Py_ssize_t i = 0; i < PyList_Size(call->tables); i++) {
        PyObject *source = PyTuple_GetItem(PyList_GetItem(call->tables, i), 1);
        TRY(set_source(env, &command.request.tables.items[i], source));
    }
    *plan = command.request.plan;
    if (plan->output.path && call->scattered)
        return env_refuse(env, "scattered is for rows that are returned, and cannot be used with output");
    plan->query = plan->command = call->query;
    plan->output.scattered = call->scattered;
    return true;
}

/* Moves an exception into the Env. */
static void record_exception(Env *env) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *message = value ? PyObject_Str(value) : nullptr;
    const char *text = message ? PyUnicode_AsUTF8AndSize(message, nullptr) : nullptr;
    env_record(env, MPJOIN_BAD_USAGE, "an argument is not valid: %s", text ? text : "no reason is known");
    PyErr_Clear();
    Py_XDECREF(message);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

static void run_call(Env *env, const Call *call, mpjoin_outcome *outcome, struct ArrowArrayStream *rows) {
    MPI_Comm comm;
    mpjoin_plan plan = {};
    bool has_joined = session_join(env, call->comm, &comm);
    if (!has_joined || !make_plan(env, call, &plan)) {
        if (!env_failed(env)) record_exception(env);
        plan = (mpjoin_plan){.refusal = env->error.message};
    }
    if (!has_joined) {
        outcome->status = env->error.status;
        memcpy(outcome->message, env->error.message, sizeof outcome->message);
        memcpy(outcome->hint, env->error.hint, sizeof outcome->hint);
        return;
    }
    plan.name_keywords = true;
    if (!plan.output.path) plan.output.arrow = rows;
    run_interruptibly(&plan, comm, outcome);
}

/* A run that returns no rows has a result without columns. */
static PyObject *result_capsule(Env *env, struct ArrowArrayStream *rows) {
    if (!rows->release) {
        ArrowResult *nothing = result_new(env, 0);
        if (!nothing || !result_export(env, nothing, rows)) return PyErr_NoMemory();
    }
    return stream_capsule(rows);
}

static PyObject *describe_outcome(const mpjoin_outcome *outcome, PyObject *result) {
    typedef unsigned long long Count;
    return Py_BuildValue("iyy(KKKKdyy)N", (int)outcome->status, outcome->message, outcome->hint,
                         (Count)outcome->rows_read, (Count)outcome->rows_rejected,
                         (Count)outcome->rows_written, (Count)outcome->bytes_spilled, outcome->seconds,
                         outcome->tables, outcome->plan, result);
}

PyObject *core_run(PyObject *, PyObject *arguments) {
    Call call;
    if (!PyArg_ParseTuple(arguments, "yO!O!Opz", &call.query, &PyList_Type, &call.options, &PyList_Type,
                          &call.tables, &call.comm, &call.scattered, &call.refusal))
        return nullptr;
    Env env = {.memory_limit = SIZE_MAX};
    mpjoin_outcome outcome = {};
    struct ArrowArrayStream rows = {};
    run_call(&env, &call, &outcome, &rows);
    PyObject *answer = describe_outcome(&outcome, result_capsule(&env, &rows));
    env_close(&env);
    if (answer && PyErr_CheckSignals()) Py_CLEAR(answer);
    return answer;
}
