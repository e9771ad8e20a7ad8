# shellcheck shell=bash
# Sourced by the other scripts. Installs whatever they need and this machine lacks.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# apt_install PACKAGE…
apt_install() {
    if ! command -v apt-get >/dev/null; then
        echo "error: install what Debian calls: $*" >&2
        return 1
    fi
    echo "installing $*" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >&2
}

need_rust() {
    command -v cc >/dev/null || apt_install build-essential
    PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
    if ! command -v cargo >/dev/null; then
        command -v curl >/dev/null || apt_install curl ca-certificates
        echo "installing Rust with rustup" >&2
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
    fi
}

# need_python FOLDER [REQUIREMENTS]: a virtual environment, by default of the test tools, first on PATH.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
    local requirements
    requirements=${2:-$(dirname "${BASH_SOURCE[0]}")/../tests/python/requirements.txt}
    if ! cmp -s "$requirements" "$1/requirements.txt"; then
        python3 -m venv --clear "$1"
        "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
        cp "$requirements" "$1/requirements.txt"
    fi
    PATH="$1/bin:$PATH"
}

# need_cargo_tool FOLDER NAME VERSION: first on PATH. Ready-built if there is micromamba.
need_cargo_tool() {
    local folder=$1/$2-$3
    if [ ! -d "$folder/bin" ]; then
        echo "installing $2" >&2
        if command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$2=$3" >&2
        else
            cargo install --quiet --locked --root "$folder" "$2@$3" >&2
        fi
    fi
    PATH="$folder/bin:$PATH"
}

# need_conda FOLDER PROGRAM PACKAGE...: prints the path of a program from conda-forge, or else from PATH.
need_conda() {
    local folder=$1 program=$2
    shift 2
    if [ ! -x "$folder/bin/$program" ]; then
        if ! command -v micromamba >/dev/null; then
            command -v "$program" && return
            echo "note: install micromamba, or put \`$program\` on PATH" >&2
            return 1
        fi
        echo "installing $*" >&2
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >&2 || return 1
    fi
    echo "$folder/bin/$program"
}

# need_s3 FOLDER: prints the path of SeaweedFS, an S3 server.
need_s3() {
    need_conda "$1/seaweedfs-4.18" weed seaweedfs=4.18
}

# need_nats FOLDER SUITE: prints the path of that Debian release's nats-server, unpacked in FOLDER.
# It is one program with no dependency but the C library, so nothing is installed.
need_nats() {
    local folder=$1/$2 keys=/usr/share/keyrings/debian-archive-keyring.gpg
    if [ ! -x "$folder/usr/sbin/nats-server" ]; then
        [ -f "$keys" ] || apt_install debian-archive-keyring
        echo "fetching nats-server from Debian $2" >&2
        mkdir -p "$folder/lists/partial" "$folder/none"
        echo "deb [signed-by=$keys] http://deb.debian.org/debian $2 main" >"$folder/sources.list"
        local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list"
            -o "Dir::Etc::SourceParts=$folder/none" -o "Dir::State::Lists=$folder/lists"
            -o "Dir::Cache=$folder" -o APT::Sandbox::User="$(id -un)")
        (
            cd "$folder" &&
                "${apt[@]}" update &&
                "${apt[@]}" download "nats-server/$2" &&
                dpkg-deb -x nats-server_*.deb . &&
                rm -rf lists ./*.deb ./*.bin
        ) >&2 || return 1
    fi
    echo "$folder/usr/sbin/nats-server"
}
