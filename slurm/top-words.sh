#!/bin/bash
# Submits two jobs: the word counts of each province and, if that succeeds, each province's top words.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=slurm/common.sh
source "$here/common.sh"

usage() {
    cat <<END
Usage: top-words.sh INPUT... -o DIR [OPTION...] [-- SBATCH_OPTION...]

Writes DIR/counts.tsv, then DIR/top.tsv, and prints the two job ids. A line's first word is its province.

  --top N                     words to keep for each province (default: 10)
  --text COLUMN --by COLUMN   the input is a table, with the words and the province in these columns
  --overwrite                 replace the results of an earlier run

Other options, such as --lowercase, go to \`mpjoin wordcount\`.
END
}

directory='' top=10 text='' by='' counting=() both=()
while (($#)) && [[ $1 != -- ]]; do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
    -h | --help) usage && exit ;;
    -o | --output) directory=${2-} && shift ;;
    --top) top=${2-} && shift ;;
    --text) text=${2-} && shift ;;
    --by) by=${2-} && shift ;;
    --overwrite) both+=("$1") ;;
    *) counting+=("$1") ;;
    esac
    shift || refuse "the last option needs a value"
done
sbatch=(sbatch --parsable "${@:2}")

[[ $directory && ${#counting[@]} -gt 0 ]] || refuse "name the input and -o DIR; see top-words.sh --help"
[[ $top =~ ^[1-9][0-9]*$ ]] || refuse "--top takes a whole number above 0"
if [[ $text$by ]]; then
    [[ $text && $by && $by != *,* ]] || refuse "a table needs --text and --by, each with one column"
    counting+=(--text "$text" --by "$by")
else
    counting+=(--keyed)
fi
directory=$(realpath -m -- "$directory")
mkdir -p "$directory"

# --parsable prints the id, and on some sites ";" and the cluster.
first=$("${sbatch[@]}" --job-name=mpjoin-count "$here/job.sbatch" \
    wordcount "${counting[@]}" "${both[@]}" -o "$directory/counts.tsv")
echo "${first%;*}"
# topn reads a path as a glob only if no file has that name.
second=$("${sbatch[@]}" --job-name=mpjoin-top --dependency="afterok:${first%;*}" --kill-on-invalid-dep=yes \
    "$here/job.sbatch" topn "$directory/counts.tsv" --delimiter tab --header yes --per 1 --order 3 \
    --top "$top" "${both[@]}" -o "$directory/top.tsv")
echo "${second%;*}"
