#!/bin/sh
# AMD's HIP runtime, hiprtc and device libraries from conda-forge, for the tests to compare with.
set -eu

packages="hip-runtime-amd=6.3.3 rocm-comgr=6.3.3 rocr-runtime=6.3.3 rocm-device-libs=6.4.3"
tools=${LAUNCHCFG_TEST_TOOLS:-$(cd "$(dirname "$0")/.." && pwd)/.tools}
prefix=$tools/hip

if [ "$(cat "$prefix/installed" 2>/dev/null)" = "$packages" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "AMD's HIP runtime is installed with micromamba, which is not on the PATH." >&2
    echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
fi
rm -rf "$prefix"
# shellcheck disable=SC2086  # One word a package.
micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge $packages
echo "$packages" >"$prefix/installed"
