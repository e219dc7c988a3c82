# shellcheck shell=bash
# Functions that the scripts share. Sourcing this file does not change the working directory.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "$0: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# skip WHAT
# Reports a check that cannot run on this machine. .ci/run collects these in $C2R_SKIP_LOG.
skip() {
    echo "Skipped: $*" >&2
    echo "$*" >>"${C2R_SKIP_LOG:-/dev/null}"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need PACKAGE[:COMMAND]...
# Installs the Debian or Ubuntu packages that are missing. A package counts as installed if its
# COMMAND is on the PATH. On a system without apt-get, this does nothing.
need() {
    has apt-get || return 0
    local wanted missing=()
    for wanted; do
        if [[ $wanted == *:* ]]; then
            PATH=$PATH:/usr/sbin has "${wanted#*:}" || missing+=("${wanted%:*}")
        elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$wanted" 2>/dev/null) != installed* ]]; then
            missing+=("$wanted")
        fi
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the packages may come from another.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
    local libraries
    mapfile -t libraries <"$root/config/debian/build-packages"
    need gcc:cc cmake:cmake ninja-build:ninja pkg-config:pkg-config libcmocka-dev "${libraries[@]}"
}

# build PRESET [TARGET...]
# Builds into $build_dir. Without a preset ("") the build is optimised and warnings are not errors,
# since another compiler may have new ones.
build() {
    local preset=$1
    shift
    build_dir=$root/build
    [[ ${preset:-release} == release ]] || build_dir+=-$preset
    need_build_packages
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" ${preset:+--preset "$preset"} \
        -DBUILD_TESTING=ON >/dev/null
    cmake --build "$build_dir" --parallel "$(nproc)" --target "${@:-all}" >&2
}

# Starts the stand-in upstream on a free port. Sets $standin_pid and $standin_url.
start_standin() {
    local output
    exec {output}< <(exec "$build_dir/tests/standin" 0)
    standin_pid=$!
    read -r -u "$output" standin_url
    export standin_url
}

# Stops $proxy_pid and $standin_pid. The proxy goes first, so that it can finish its requests.
stop_servers() {
    local pid
    for pid in ${proxy_pid-} ${standin_pid-}; do
        if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
    done
}

# conda_env NAME PACKAGE...
# Makes build-tools/NAME from conda-forge, unless it already holds just these packages.
conda_env() {
    local prefix=$root/build-tools/$1
    shift
    [[ $(cat "$prefix/wanted" 2>/dev/null) != "$*" ]] || return 0
    has micromamba || fail "micromamba is needed to install $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >&2
    echo "$*" >"$prefix/wanted"
}
