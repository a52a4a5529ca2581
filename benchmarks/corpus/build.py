"""Compile the corpus for sm_90 with nvcc: `python -m benchmarks.corpus.build [FAMILY ...]`."""

import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus.kernels import CUBINS, SOURCES


def build(source: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "out.cubin"
        command = ["nvcc", "-cubin", "-O3", "-arch=sm_90", "-o", str(cubin), source.name]
        subprocess.run(command, cwd=source.parent, check=True)
        (CUBINS / f"{source.stem}.cubin.xz").write_bytes(lzma.compress(cubin.read_bytes()))


if __name__ == "__main__":
    CUBINS.mkdir(exist_ok=True)
    for path in (*sorted(SOURCES.glob("*.cu")), SOURCES.parent / "fill.cu"):
        if path.stem in sys.argv[1:] or len(sys.argv) == 1:
            build(path)
