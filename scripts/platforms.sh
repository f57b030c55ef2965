#!/usr/bin/env bash
# From x86-64 Linux: runs the Rust tests on emulated processors, compares their results bit for bit with
# this machine's, and compiles for macOS and Windows. docs/platforms.md lists what must be installed.
set -euo pipefail
cd "$(dirname "$0")/.."

logs="${CARGO_TARGET_DIR:-target}/platforms"
mkdir -p "$logs"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
unset BOOSTCASCADE_SIMD

# Arguments: a name for the logs, an architecture, and the command that runs its programs.
run_tests() {
    cargo test --locked --features bundled --tests --target "$2-unknown-linux-gnu" \
        --config "target.$2-unknown-linux-gnu.runner='$3'" -- --show-output >"$logs/$1.log" ||
        { cat "$logs/$1.log"; exit 1; }
    grep '^result ' "$logs/$1.log" | sort >"$logs/$1.results"
}

# The name is the instruction set that the crate must choose on that processor.
emulate() {
    run_tests "$@"
    grep --quiet --line-regexp "instruction set $1" "$logs/$1.log" || { echo "$1 was not chosen"; exit 1; }
    diff "$logs/native.results" "$logs/$1.results"
    echo "$1: the tests pass, and all $(wc -l <"$logs/$1.results") results equal this machine's"
}

run_tests native x86_64 env
emulate neon aarch64 "qemu-aarch64-static -cpu cortex-a72 -L /usr/aarch64-linux-gnu"
emulate sse4.2 x86_64 "qemu-x86_64-static -cpu Nehalem"
emulate avx2 x86_64 "qemu-x86_64-static -cpu Haswell-noTSX,check=off"

for target in aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc; do
    cargo check --locked --features python --target "$target"
    echo "$target: compiles"
done
