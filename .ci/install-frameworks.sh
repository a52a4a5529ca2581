#!/usr/bin/env bash
# The frameworks that compile a kernel with no GPU. They stay out of the virtual environment,
# which has all that they depend on.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${LAUNCHCFG_TEST_TOOLS:-$PWD/.tools}/frameworks
packages=(numba-cuda-mlir==0.6.1 warp-lang==1.20.1)

if [ "$(cat "$folder/installed" 2>/dev/null)" != "${packages[*]}" ]; then
    rm -rf "$folder"
    .venv/bin/pip install -q --no-deps --no-compile --target "$folder" "${packages[@]}"
    echo "${packages[*]}" >"$folder/installed"
fi
