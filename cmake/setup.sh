#!/usr/bin/env bash
# From a fresh machine to a running program, or to passed tests, in one command.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=cmake/packages.sh
source cmake/packages.sh

usage() {
    cat <<END
Usage: cmake/setup.sh sample    build in build/, and total the sample's sales on 16 ranks
       cmake/setup.sh test      build in build/, and run the tests

Both first install what is missing (Debian or Ubuntu; as root, or with sudo).
Without root they name the modules to load.
END
}

# Shows a build's progress on one line, and below it all else that the build said, such as errors.
condense() {
    local line shown=0 rest=
    printf '== Building in %s:' "$PWD/build"
    while IFS= read -r line; do
        if [[ $line =~ ^\[\ *([0-9]+)%\] ]]; then
            ((BASH_REMATCH[1] / 10 > shown)) || continue
            shown=$((BASH_REMATCH[1] / 10))
            printf ' %d0%%' "$shown"
        elif [[ $line != '-- '* ]]; then
            rest+=$line$'\n'
        fi
    done
    printf '\n%s' "$rest"
}

build() {
    {
        cmake -B build -DBUILD_TESTING="$1" --log-level=WARNING
        NINJA_STATUS='[%p] ' cmake --build build --parallel "$(nproc)"
    } 2>&1 | condense >&2
}

run_sample() {
    say "mpiexec -n 16 mpjoin, in jobs/sample"
    # Open MPI must be told to run as root, and to start more ranks than there are cores.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    cd jobs/sample
    mpiexec -n 16 ../../build/mpjoin
}

case "$*" in
sample)
    need_to_build
    install_missing
    # Leave the tests on if their tools are there, so that a plain ctest works afterwards.
    if has_library cmocka && has_python 'pytest, h5py' 2>/dev/null; then build ON; else build OFF; fi
    run_sample
    ;;
test)
    need_to_test
    install_missing
    build ON
    # More tests than cores, since many of them wait: for a launcher, a disk or a signal.
    ctest --test-dir build --output-on-failure --no-tests=error --parallel $(($(nproc) + 2))
    ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
