#!/bin/bash
# Runs a sales, aggregate, wordcount or topn job that may outlast its time limit. Three minutes before the
# limit the job saves a checkpoint and goes back into the queue, until it is done.
#
#   sbatch -N 4 --ntasks-per-node 32 -t 4:00:00 long-job.sbatch wordcount corpus/ -o counts/
#
# --checkpoint and --checkpoint-every among the arguments replace the values below.
#
#SBATCH --job-name=mpjoin
#SBATCH --output=%x-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@180
set -e
warned=
trap 'warned=yes' USR1
: "${SLURM_JOB_ID:?submit this script with sbatch}"
# Slurm runs a copy of this script, but remembers where it came from.
# shellcheck source=slurm/common.sh
source "${MPJOIN_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch\( .*\)\?$||;q')}/common.sh"

readonly paused=75 killed_by_warning=$((128 + $(kill -l USR1)))
checkpoint=mpjoin-$SLURM_JOB_ID.checkpoint

# A launcher drops a signal that comes before its ranks are up, so it is sent until the launcher is gone.
keep_warning() {
    while kill -USR1 "$launcher" 2>/dev/null; do sleep 5; done
}

# Sets `status`. A trapped signal interrupts `wait`, which is then repeated.
await_launcher() {
    local warner=
    while kill -0 "$launcher" 2>/dev/null; do
        if [[ $warned && ! $warner ]]; then
            keep_warning &
            warner=$!
        fi
        wait "$launcher" || true
    done
    [[ ! $warner ]] || kill "$warner" 2>/dev/null || true
    wait "$launcher" && status=0 || status=$?
}

check_job "$@"
launch all "$1" --checkpoint "$checkpoint" --checkpoint-every 1800 "${@:2}" &
launcher=$!
await_launcher

# The warning kills a process that has not yet set its handler. It had done no work.
((status != killed_by_warning)) || status=$paused
((status == paused)) || exit "$status"
if ((${SLURM_RESTART_COUNT:-0} >= ${MPJOIN_REQUEUES:-50})); then
    echo "Not done after ${SLURM_RESTART_COUNT:-0} requeues. To go on, submit it again with more time and" \
        "its --checkpoint (by default $checkpoint)." >&2
else
    echo "Requeueing job $SLURM_JOB_ID." >&2
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $paused
