#!/bin/bash
# A strong and a weak scaling study of `sales` or of a query. Submit it with sbatch, or run it as it is to use mpirun.
#
#   sbatch -N 8 --ntasks-per-node 32 --exclusive -t 60 scaling.sbatch study --rows 4000000000
#
#SBATCH --job-name=mpjoin-scaling
#SBATCH --output=%x-%j.log
set -e
here=${MPJOIN_SLURM:-$(dirname "$(realpath "$0")")}
# Slurm runs a copy of this script, but remembers where it came from.
[[ -e $here/common.sh ]] || here=$(squeue -hj "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch\( .*\)\?$||;q')
# shellcheck source=slurm/common.sh
source "$here/common.sh"

usage() {
    cat <<END
Usage: [sbatch SBATCH_OPTION...] scaling.sbatch DIR [OPTION...] [-- JOB_OPTION...]

Generates tables in the new directory DIR, runs a job on each number of ranks, and writes DIR/report.html.

  --query FILE        run this SQL on orders and products with two extra columns, and not the sales job
  --ranks 1,2,4       default: the powers of two below the job's tasks or the machine's cores, and that number
  --rows N            orders in the strong study (default: 100000000; about 25 bytes each as text)
  --rows-per-rank N   orders in the weak study (default: --rows over the most ranks)
  --keys N            products (default: 1000); for a query, the weak study has so many on the most ranks
  --skew S            the exponent of Zipf's law for the products ordered (default: 0)
  --format F          of the tables: text, csv, parquet or hdf5 (default: text; for a query, parquet)
  --repeat N          runs of each point; the report plots the fastest (default: 3)
END
}

default_ranks() {
    local most=${SLURM_NTASKS:-${SLURM_JOB_NUM_NODES-}} ranks threads
    # Open MPI counts cores, not hardware threads.
    threads=$(LC_ALL=C lscpu | awk '/Thread.s. per core/ { print $NF; exit }')
    [[ $most ]] || most=$(($(nproc) / ${threads:-1}))
    for ((ranks = 1; ranks < most; ranks *= 2)); do printf '%d,' "$ranks"; done
    echo $((most > 1 ? most : 1))
}

read_options() {
    directory='' rank_list='' rows=100000000 rows_per_rank='' keys=1000 skew=0 format='' repeat=3 query=''
    while (($#)) && [[ $1 != -- ]]; do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $1 in
        -h | --help) usage && exit ;;
        --query) query=${2-} && shift ;;
        --ranks) rank_list=${2-} && shift ;;
        --rows) rows=${2-} && shift ;;
        --rows-per-rank) rows_per_rank=${2-} && shift ;;
        --keys) keys=${2-} && shift ;;
        --skew) skew=${2-} && shift ;;
        --format) format=${2-} && shift ;;
        --repeat) repeat=${2-} && shift ;;
        -*) refuse "unknown option $1; see scaling.sbatch --help" ;;
        *) [[ ! $directory ]] || refuse "name one directory" && directory=$1 ;;
        esac
        shift || refuse "the last option needs a value"
    done
    job_options=("${@:2}")
    [[ $directory ]] || refuse "name a directory for the study; see scaling.sbatch --help"
    IFS=', ' read -ra rank_counts <<<"${rank_list:-$(default_ranks)}"
    local number
    for number in "${rank_counts[@]}" "$rows" "${rows_per_rank:-1}" "$keys" "$repeat"; do
        [[ $number =~ ^[1-9][0-9]*$ ]] || refuse "\"$number\" is not a whole number above 0"
    done
    mapfile -t rank_counts < <(printf '%s\n' "${rank_counts[@]}" | sort -nu)
    most_ranks=${rank_counts[-1]}
    : "${rows_per_rank:=$(((rows + most_ranks - 1) / most_ranks))}"
}

choose_job() {
    if [[ $query ]]; then
        [[ -f $query && -r $query ]] || refuse "cannot read the query $query"
        [[ $format != text ]] || refuse "a query needs the columns' names; pass --format csv, parquet or hdf5"
        study_job=(sql -f "$query" --tables "$data")
        table_options=(--format "${format:-parquet}" --extra-columns 2)
    else
        study_job=(sales "$data/orders" "$data/products")
        table_options=(--format "${format:-text}")
    fi
}

# generate KIND OPTION...
generate() {
    (launch "$most_ranks" generate "$@" "${table_options[@]}" -o "$data/$1" --overwrite --quiet)
}

# generate_share RANKS: all rows that a query reads count as its work, so its products grow too.
generate_share() {
    local share=$keys
    if [[ $query ]]; then
        share=$(((keys + most_ranks - 1) / most_ranks))
        share=$((share * $1))
        generate products --keys "$share"
    fi
    generate orders --keys "$share" --rows $((rows_per_rank * $1)) --skew "$skew"
}

# measure STUDY RANKS: leaves the answer in $data/answer.txt, and checks each against any expected one.
measure() {
    local run
    for ((run = 1; run <= repeat; run++)); do
        echo "$1 scaling: $2 ranks, run $run of $repeat"
        (launch "$2" "${study_job[@]}" -o "$data/answer.txt" --overwrite --quiet \
            --stats "$directory/$1-$2-$run.json" "${job_options[@]}")
        [[ $1 != strong ]] || check_answer "$2"
    done
}

check_answer() {
    [[ -e $directory/answer.txt ]] || cp "$data/answer.txt" "$directory/answer.txt"
    cmp -s "$data/answer.txt" "$directory/answer.txt" && return
    mv "$data/answer.txt" "$directory/answer-$1.txt"
    echo "mpjoin: the answer on $1 ranks differs from the first: see $directory/answer*.txt" >&2
    exit 1
}

read_options "$@"
directory=$(realpath -m -- "$directory")
data=$directory/data
choose_job
[[ ! -e $directory || -z $(ls -A "$directory") ]] || refuse "$directory is not empty; name a new directory"
mkdir -p "$data"
trap 'rm -rf "$data"' EXIT

generate products --keys "$keys"
generate orders --keys "$keys" --rows "$rows" --skew "$skew"
for ranks in "${rank_counts[@]}"; do
    measure strong "$ranks"
done
for ranks in "${rank_counts[@]}"; do
    generate_share "$ranks"
    measure weak "$ranks"
done
(launch 1 report "$directory"/*.json -o "$directory/report.html")
echo "The answers of the strong study agree. The report is $directory/report.html"
