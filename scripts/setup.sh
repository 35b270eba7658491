#!/bin/sh
# Makes sure that a group of tools is there: simulator, icarus, abc, sta, riscv or python-tools.
# System tools that are missing come from apt; Python tools go into .tools/.
set -eu

missing=
need() { missing="$missing $1"; }
have() { command -v "$1" >/dev/null 2>&1; }
# CXX is a path or, as for make, a command such as "ccache g++".
cxx() { if have "${CXX:-c++}"; then "${CXX:-c++}" "$@"; else sh -c "${CXX:-c++} \"\$@\"" sh "$@"; fi; }
have_header() { echo "#include <$1>" | cxx -E -x c++ - >/dev/null 2>&1; }
fail() { printf 'error: %s\n' "$1" >&2; exit 1; }

have_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname)" = Darwin ] && return
    for library in /usr/lib/llvm*/lib/libclang.so* /usr/lib*/libclang.so* /usr/local/lib/libclang.so*; do
        [ -e "$library" ] && return
    done
    return 1
}

install_missing() {
    [ -n "$missing" ] || return 0
    advice="these Debian packages, or their like, are missing. Run:
    sudo apt-get install$missing"
    have apt-get || fail "$advice"
    as_root=
    if [ "$(id -u)" -ne 0 ]; then
        # With a terminal, sudo may ask for the password.
        have sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; } || fail "$advice"
        as_root=sudo
    fi
    echo "Installing with apt-get:$missing"
    $as_root apt-get update -qq || true
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing ||
        fail "$advice"
    missing=
}

simulator() {
    verilator=${VERILATOR:-verilator}
    [ -z "${VERILATOR:-}" ] || have "$verilator" || fail "VERILATOR names $verilator, which does not exist"
    have "$verilator" || need verilator
    if ! cxx --version >/dev/null 2>&1; then
        [ -z "${CXX:-}" ] || fail "CXX=\"$CXX\" does not run a C++ compiler"
        need g++
    fi
    have_libclang || need libclang-dev
    # For FST waveforms. Newer releases of Verilator need LZ4 as well.
    have_header zlib.h || need zlib1g-dev
    if have "$verilator" && [ -d "$("$verilator" --getenv VERILATOR_ROOT)/include/fstcpp" ]; then
        have_header lz4.h || need liblz4-dev
    fi
    install_missing
    "$verilator" --version | awk '{ exit !($2 >= 5.006) }' ||
        fail "$("$verilator" --version) is too old: install 5.006 or later, and put it on PATH or in VERILATOR"
}

icarus() {
    have iverilog || need iverilog
    # cocotb loads Python into the simulator.
    python3 -c 'import sysconfig as s, glob, sys
sys.exit(not glob.glob(s.get_config_var("LIBDIR") + "/libpython3*"))' 2>/dev/null || need libpython3-dev
    install_missing
}

# For the timing constraints: an analyser, a cell library, and Tcl for the vendors' files.
static_timing() {
    have sta || need opensta
    [ -e /usr/share/qflow/tech/osu018/osu018_stdcells.lib ] || need qflow-tech-osu018
    have tclsh || need tcl
    install_missing
}

python_tools() {
    cd "$(dirname "$0")/.."
    cmp -s scripts/requirements.txt .tools/requirements.txt && .tools/bin/pytest --version >/dev/null 2>&1 && return
    python3 -c 'import ensurepip' 2>/dev/null || need python3-venv
    install_missing
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "the tools need Python 3.11 or later"
    echo "Installing the tools in scripts/requirements.txt into .tools/"
    python3 -m venv --clear .tools
    .tools/bin/pip install --quiet --requirement scripts/requirements.txt ||
        fail "pip failed. Run: .tools/bin/pip install -r scripts/requirements.txt"
    cp scripts/requirements.txt .tools/
}

case ${1:-} in
    simulator) simulator ;;
    icarus) icarus ;;
    abc) have berkeley-abc || have yosys-abc || need berkeley-abc; install_missing ;;
    sta) static_timing ;;
    riscv) have riscv64-unknown-elf-gcc || need gcc-riscv64-unknown-elf; install_missing ;;
    python-tools) python_tools ;;
    *) fail "usage: $0 simulator|icarus|abc|sta|riscv|python-tools" ;;
esac
