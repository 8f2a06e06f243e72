# shellcheck shell=bash
# Site settings for the scripts beside this file. Edit it, or name a copy in $MPJOIN_SITE.
# A variable that is exported when the job is submitted wins over the value here.

# module load openmpi mpjoin

# The program: a path, or a name on the PATH.
: "${MPJOIN:=mpjoin}"

# What starts the ranks in a Slurm job: srun, or an mpirun by name or path. Outside Slurm, srun means mpirun.
: "${MPJOIN_LAUNCHER:=srun}"

# For srun's --mpi; `srun --mpi=list` shows the choices.
: "${MPJOIN_MPI:=pmix}"

# Where ranks spill: a directory on each node's own disk. A tmpfs counts against the job's memory.
: "${MPJOIN_TMP:=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}"
