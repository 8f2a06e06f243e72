# shellcheck shell=bash
# Finds out what a machine lacks, and installs it. Sourced by setup.sh and .ci/run.
#
# A need is checked by trying it, not by asking dpkg, so that modules and private installs count.

missing_packages=()
missing_modules=()

say() { printf '== %s\n' "$*" >&2; }

# need PACKAGE MODULE CHECK...: notes the Debian package and the usual module name unless CHECK succeeds.
need() {
    "${@:3}" >/dev/null 2>&1 && return
    missing_packages+=("$1")
    [[ " ${missing_modules[*]} " == *" $2 "* ]] || missing_modules+=("$2")
}

has() { PATH=$PATH:/usr/sbin:/sbin command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_python() { /usr/bin/python3 -c "import $1" || python3 -c "import $1"; }
has_python_headers() { python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'; }
has_package() { dpkg-query -W -f '${Status}' "$1" | grep -q 'ok installed'; }
has_compiler() { echo '#include <stdio.h>' | "${CC:-cc}" -E -; }

need_to_build() {
    need build-essential gcc has_compiler
    need make gmake has make
    need cmake cmake has cmake
    need bison bison has bison
    need pkg-config pkgconf has pkg-config
    need libopenmpi-dev openmpi has mpicc
    need openmpi-bin openmpi has mpiexec
    need libhdf5-openmpi-dev hdf5+mpi has h5pcc
    need libarchive-dev libarchive has_library libarchive
    need libbrotli-dev brotli has_library libbrotlidec
    need libgmp-dev gmp has_library gmp
    need libjansson-dev jansson has_library jansson
    need libisal-dev isa-l has_library libisal
    need liblz4-dev lz4 has_library liblz4
    need libpcre2-dev pcre2 has_library libpcre2-8
    need libsnappy-dev snappy has_library snappy
    need libutf8proc-dev utf8proc has_library libutf8proc
    need libxlsxwriter-dev libxlsxwriter has_library xlsxwriter
    need libxxhash-dev xxhash has_library libxxhash
    need libzstd-dev zstd has_library libzstd
}

need_to_test() {
    need_to_build
    need libcmocka-dev cmocka has_library cmocka
    need python3-pytest py-pytest has_python pytest
    need python3-h5py py-h5py has_python h5py
    need python3-dev python has_python_headers
    need hdf5-tools hdf5+mpi has h5dump
    need zstd zstd has zstd
    need lz4 lz4 has lz4
    # The tests that use the rest are skipped without it, so on a cluster it is not asked for.
    can_install || return 0
    need python3-mpi4py - has_python mpi4py
    need python3-pip - has_python pip
    need environment-modules - has_package environment-modules
    need dpkg-dev - has dpkg-shlibdeps
    need file - has file
    ((EUID == 0)) || return 0
    need slurmctld - has slurmctld
    need slurmd - has slurmd
    need slurm-client - has sbatch
    need munge - has munged
    need iproute2 - has ip
}

# sudo may ask for a password, but only of someone who is in a group that may use it.
can_install() {
    has apt-get >/dev/null || return
    ((EUID == 0)) || sudo -n true 2>/dev/null || { has sudo >/dev/null && id -Gn | grep -qwE 'sudo|admin'; }
}

# Run as root. Debian starts a daemon when it is installed, unless policy-rc.d forbids it, and at every boot.
apt_install() (
    set -e
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        trap 'rm -f "$policy"' EXIT
        printf '#!/bin/sh\nexit 101\n' >"$policy"
        chmod +x "$policy"
    fi
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 --no-install-recommends install "$@"
    for package; do
        if [[ $package =~ ^(slurmctld|slurmd|munge)$ && -d /run/systemd/system ]]; then
            systemctl disable "$package"
        fi
    done
)

install_missing() {
    if ((${#missing_packages[@]} == 0)); then
        say "Nothing to install."
    elif ! can_install; then
        say "Some things are missing, and installing them takes root on Debian or Ubuntu."
        say "On a cluster, load their modules (names vary: see 'module avail'): ${missing_modules[*]}"
        say "Or ask for these Debian packages: ${missing_packages[*]}"
        return 1
    else
        say "Installing what is missing: ${missing_packages[*]}"
        if ((EUID == 0)); then
            apt_install "${missing_packages[@]}"
        else
            sudo bash -c "$(declare -f apt_install); apt_install \"\$@\"" - "${missing_packages[@]}"
        fi
    fi
    missing_packages=()
    missing_modules=()
}
