"""The committed recording, and packing a recorder's output into it.

python -m benchmarks.corpus.recording RAW.jsonl [RAW.jsonl ...]
"""

import functools
import json
import lzma
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.corpus.kernels import CorpusKernel, Problem, corpus
from benchmarks.corpus.launches import Extents, Geometry

RECORDING = Path(__file__).parent / "recording.json.xz"
VERSION = 1


@dataclass(frozen=True)
class Case:
    """One kernel at one n, with the time of every launch."""

    kernel: CorpusKernel
    extents: Extents
    device: str
    digest: str
    """Of the source text that was timed."""
    times_us: dict[Geometry, float]
    drawn: dict[str, int] = field(default_factory=dict)

    @property
    def scalars(self) -> dict[int, int]:
        return self.kernel.scalars(Problem(self.extents, self.drawn))

    @property
    def n(self) -> int | Extents:
        """As `suggest` takes it."""
        return self.extents if len(self.extents) > 1 else self.extents[0]

    @functools.cached_property
    def best_us(self) -> float:
        return min(self.times_us.values())


def _rows(path: Path) -> list[dict[str, Any]]:
    document = json.loads(lzma.decompress(path.read_bytes()))
    if document["version"] != VERSION:
        raise ValueError(f"{path} has version {document['version']}, not {VERSION}")
    return document["cases"]


@functools.cache
def read_cases(path: Path = RECORDING) -> tuple[Case, ...]:
    return tuple(
        Case(
            corpus()[row["kernel"]],
            tuple(row["extents"]),
            row["device"],
            row["digest"],
            {
                (tuple(block), tuple(grid)): time_us
                for block, grid, time_us in zip(
                    row["blocks"], row["grids"], row["times_us"], strict=True
                )
            },
            row.get("drawn", {}),
        )
        for row in _rows(path)
    )


def pack(raw_paths: list[Path], path: Path = RECORDING) -> int:
    """Add the raw files' cases to the recording, in place of any of the same problem.

    A kernel whose output differed between launches is left out.
    """
    rows = _rows(path) if path.exists() else []
    for raw in raw_paths:
        lines = list(map(json.loads, raw.read_text().splitlines()))
        wrong = {line["kernel"] for line in lines if line.get("wrong")}
        for line in lines:
            if "times_us" in line and line["kernel"] not in wrong:
                launches, times_us = zip(*line["times_us"], strict=True)
                row = {key: line[key] for key in ("kernel", "extents", "drawn", "device", "digest")}
                row["blocks"], row["grids"] = zip(*launches, strict=True)
                rows.append(row | {"times_us": [float(f"{each:.4g}") for each in times_us]})
    kept = {
        (row["kernel"], *row["extents"], *row.get("drawn", {}).values()): row
        for row in rows
        if row["kernel"] in corpus()
    }
    document = {"version": VERSION, "cases": [kept[key] for key in sorted(kept)]}
    path.write_bytes(lzma.compress(json.dumps(document, separators=(",", ":")).encode()))
    return len(kept)


if __name__ == "__main__":
    print(f"{pack([Path(name) for name in sys.argv[1:]])} cases in {RECORDING.name}")
