# shellcheck shell=bash
# Reads the site settings and starts mpjoin. The other scripts source it.

refuse() {
    printf 'mpjoin: %s\n' "$*" >&2
    exit 2
}

set +u # `module` and its like read unset variables
# shellcheck source=/dev/null
[[ -z ${MPJOIN_SITE-} ]] || source "$MPJOIN_SITE"
# shellcheck source=slurm/site.sh
source "${BASH_SOURCE[0]%/*}/site.sh"
set -u

[[ -n ${SLURM_JOB_ID-} || $MPJOIN_LAUNCHER != srun ]] || MPJOIN_LAUNCHER=mpirun
program=$(type -P -- "$MPJOIN") || refuse "$MPJOIN: no such program; put mpjoin on the PATH, or set MPJOIN"
program=$(realpath -s -- "$program")

# launch RANKS JOB ARGUMENT...: replaces this shell with the launcher, so call it last or in a subshell.
# RANKS is a number, or `all` for the tasks of the Slurm job.
launch() {
    local ranks=$1 job=$2 words=("$MPJOIN_LAUNCHER")
    shift 2
    [[ $ranks == all ]] || words+=(-n "$ranks")
    if [[ ${MPJOIN_LAUNCHER##*/} == srun ]]; then
        # Ranks agree on a status and end by themselves; killing the slower ones would replace it with 137.
        words+=(--mpi="$MPJOIN_MPI" --kill-on-bad-exit=0 --export=ALL)
        [[ $ranks == all ]] || words+=(--nodes="$(nodes_for "$ranks")")
    fi
    words+=("$program" "$job")
    [[ $job == report ]] || words+=(--tmp "$MPJOIN_TMP") # the user's own --tmp comes later, and wins
    exec "${words[@]}" "$@"
}

# The fewest of the job's nodes that hold so many ranks.
nodes_for() {
    local tasks=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
    echo $((($1 * SLURM_JOB_NUM_NODES + tasks - 1) / tasks))
}

# check_job JOB ARGUMENT...
check_job() {
    [[ ${1:--} != -* ]] || refuse "name the job first, as in: sbatch job.sbatch sales ORDERS PRODUCTS -o OUT"
    local word
    for word; do
        [[ $word != -o* && $word != --output* && $word != --explain ]] || return 0
    done
    echo "Note: without -o the result goes to this log, slowly, and a failure to write it goes unseen." >&2
}
