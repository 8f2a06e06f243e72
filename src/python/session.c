/* MPI in a Python process. If nothing has started it by the first query, the package does, as the program
 * would, and ends it when the process exits. */
#include "python/module.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "cli/launch.h"
#include "comm/world.h"

static Launch launch;
static pid_t starter;
static Error start_error; /* of a wrong launch, which holds for every query */

/* A rank that fails may leave the others in a query, where MPI_Finalize would wait for them forever. Without
 * that call the launcher ends them. */
static void end_mpi(int status, void *) {
    if (!world_has_ended() && getpid() == starter && (!status || launch.size == 1)) launch_stop();
}

static bool list_variables(Env *env, Names *names) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *name = env_print(env, "%.*s", (int)strcspn(*entry, "="), *entry);
        TRY(name && names_add(env, names, name));
    }
    return true;
}

/* The variables that a lone MPI process gets would mislead an mpirun that the Python program starts later. */
static bool unset_new_variables(Env *env, const Names *before) {
    Names now = {};
    TRY(list_variables(env, &now));
    for (size_t i = 0; i < now.count; i++)
        if (!names_contain(before, now.items[i])) (void)unsetenv(now.items[i]);
    return true;
}

static bool start_mpi(Env *env) {
    Names variables = {};
    TRY(list_variables(env, &variables));
    launch = launch_detect();
    launch.has_threads = true;
    if (!launch_start(env, &launch)) start_error = env->error;
    starter = getpid();
    (void)on_exit(end_mpi, nullptr);
    if (launch.is_alone) TRY(unset_new_variables(env, &variables));
    return true;
}

static bool convert_handle(Env *env, PyObject *handle, MPI_Comm *comm) {
    int number;
    TRY(PyArg_Parse(handle, "i", &number));
    *comm = world_comm_of(number);
    if (*comm == MPI_COMM_NULL) return env_refuse(env, "comm is the null communicator");
    if (world_is_intercomm(*comm)) return env_refuse(env, "comm is an intercommunicator");
    return true;
}

bool session_join(Env *env, PyObject *handle, MPI_Comm *comm) {
    bool has_begun = world_has_started();
    if (world_has_ended()) return env_refuse(env, "MPI has been finalized, and cannot be started again");
    if (!has_begun && handle != Py_None)
        return env_refuse(
            env, "comm is not from a running MPI: mpi4py and mpjoin must be built with the same one");
    if (!has_begun) TRY(start_mpi(env));
    if (start_error.status != MPJOIN_OK) {
        env->error = start_error;
        return false;
    }
    *comm = MPI_COMM_WORLD;
    return handle == Py_None || convert_handle(env, handle, comm);
}

PyObject *core_world(PyObject *, PyObject *) {
    Env env = {.memory_limit = SIZE_MAX};
    MPI_Comm comm;
    int rank = 0, size = 0;
    if (session_join(&env, Py_None, &comm)) world_locate(&rank, &size);
    env_close(&env);
    return Py_BuildValue("iiyy", rank, size, env.error.message, env.error.hint);
}
