#!/usr/bin/env bash
# Third-party GPU libraries for the readers to agree on with the vendors' tools. They are only
# unpacked and read, so none of their dependencies is needed. With --large, also Debian's
# rocSPARSE (1.3 GB), for benchmarks/large_library.py.
set -euo pipefail
cd "$(dirname "$0")/.."
libraries=${LAUNCHCFG_TEST_TOOLS:-$PWD/.tools}/libraries

wheel() {
    .venv/bin/pip install -q --no-deps --no-compile --target "$2" --only-binary :all: \
        --python-version 3.11 --platform manylinux2014_x86_64 --platform manylinux_2_27_x86_64 "$1"
}

sycl_libraries() { # Two small files, out of the wheels for Linux and Windows.
    for platform in manylinux_2_24_x86_64 win_amd64; do
        .venv/bin/pip download -q --no-deps --only-binary :all: --platform $platform -d "$2" "$1"
    done
    .venv/bin/python -c '
import pathlib, sys, zipfile
for wheel in list(pathlib.Path(sys.argv[1]).glob("*.whl")):
    with zipfile.ZipFile(wheel) as files:
        files.extractall(wheel.parent, [name for name in files.namelist() if "xpu2025" in name])
    wheel.unlink()' "$2"
}

debian() {
    (
        cd "$2"
        apt-get download -qq "$1" || { apt-get update -qq && apt-get download -qq "$1"; }
        dpkg -x ./*.deb .
        rm ./*.deb
    )
}

unpack() { # how, pinned package
    local folder=$libraries/${2%%=*}
    [ "$(cat "$folder/installed" 2>/dev/null)" = "$2" ] && return
    rm -rf "$folder"
    mkdir -p "$folder"
    "$1" "$2" "$folder"
    echo "$2" >"$folder/installed"
}

unpack wheel nvidia-nvjpeg==13.3.2.43
unpack wheel nvidia-nvjpeg-cu12==12.4.0.76
unpack wheel jax-rocm7-plugin==0.10.2
unpack sycl_libraries bitsandbytes==0.50.2
unpack debian librocrand1=5.3.3-4
if [ "${1:-}" = --large ]; then
    unpack debian librocsparse0=5.3.0+dfsg-2
fi
