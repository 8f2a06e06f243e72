#!/bin/bash
# Runs any mpjoin job on all tasks of the allocation, and ends with its status.
#
#   sbatch -N 4 --ntasks-per-node 32 -t 30 job.sbatch sales orders/ products.csv -o revenue.csv
#
#SBATCH --job-name=mpjoin
#SBATCH --output=%x-%j.log
set -e
: "${SLURM_JOB_ID:?submit this script with sbatch}"
# Slurm runs a copy of this script, but remembers where it came from.
# shellcheck source=slurm/common.sh
source "${MPJOIN_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch\( .*\)\?$||;q')}/common.sh"

check_job "$@"
launch all "$@"
