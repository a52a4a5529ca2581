#!/usr/bin/env bash
# Kernel Tuner ships the schema of the T4 results format. Only that file is read, so none of its
# dependencies is needed.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${LAUNCHCFG_TEST_TOOLS:-$PWD/.tools}/kernel-tuner
version=1.5.0

if [ ! -d "$folder/kernel_tuner-$version.dist-info" ]; then
    rm -rf "$folder"
    .venv/bin/pip install -q --no-deps --no-compile --target "$folder" "kernel_tuner==$version"
fi
