"""The corpus's kernels, read from `sources/`, and how each one is launched.

A kernel's arguments follow from its signature. A comment just above it can add to that:

    // with: most=4e6 sizes=powers shared=4*threads per_thread=2 grid_stride steps=64 starts=rows:12

`most` caps the element count, `sizes` names the blocks that it is right for, `compare` says how
outputs may differ between blocks, and any other word gives an argument's value or its contents.
"""

import functools
import hashlib
import lzma
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from launchcfg.model.formula import Formula

SOURCES = Path(__file__).parent / "sources"
CUBINS = Path(__file__).parent / "cubins"
SQUARES = ((8, 8), (16, 16), (32, 32))

_KERNEL = re.compile(
    r'(?:// with: (?P<words>.*)\n)?extern "C" __global__ void (?:__launch_bounds__\(.*?\) )?'
    r"(?P<name>\w+)\((?P<parameters>[^)]*)\) \{\n(?:.*\n)*?\}"
)
_PARAMETER = re.compile(r"\s*(const )?([\w ]+?)(\*?)(?: __restrict__)? (\w+)")


@dataclass(frozen=True)
class Argument:
    name: str
    type_name: str
    is_buffer: bool
    is_written: bool
    setting: str | None
    """A scalar's value as a formula in the extents, or the pattern that fills a buffer."""


@dataclass(frozen=True)
class CorpusKernel:
    name: str
    family: str
    """The source file's name."""
    digest: str
    """Of its source text, to tie a recording to it."""
    arguments: tuple[Argument, ...]
    words: dict[str, str] = field(hash=False)

    @property
    def extent_names(self) -> tuple[str, ...]:
        names = [argument.name for argument in self.arguments]
        return tuple(name for name in ("nx", "ny", "nz") if name in names) or ("n",)

    @property
    def most_elements(self) -> int:
        return int(float(self.words.get("most", "4e7" if self.extent_names == ("n",) else "2e7")))

    @property
    def per_thread(self) -> int:
        return int(self.words.get("per_thread", "1"))

    @property
    def grid_stride(self) -> bool:
        return "grid_stride" in self.words

    @property
    def held_out(self) -> bool:
        """Whether fitting must leave it alone. Once it guides a change, rename its file."""
        return self.family.startswith("unseen")

    def shared_bytes(self, threads: int) -> int:
        return _formula(self.words.get("shared", "0")).whole_value({"threads": threads})

    def scalar(self, argument: Argument, extents: tuple[int, ...]) -> float:
        default = argument.name if argument.name in self.extent_names else "1"
        values = dict(zip(self.extent_names, extents, strict=True))
        return _formula(argument.setting or default).value(values)

    @property
    def options(self) -> dict[str, Any]:
        """What its author would pass to `suggest`."""
        options: dict[str, Any] = {}
        if "shared" in self.words:
            options["shared"] = self.shared_bytes
        if self.per_thread > 1:
            options["per_thread"] = (self.per_thread,) * len(self.extent_names)
        if self.grid_stride:
            options["grid_stride"] = True
        if self.words.get("sizes") == "squares":
            options["threads"] = list(SQUARES)
        return options

    def cubin(self) -> bytes:
        """The sm_90 module that holds it."""
        return read_cubin(self.family)


@functools.cache
def read_cubin(name: str) -> bytes:
    return lzma.decompress((CUBINS / f"{name}.cubin.xz").read_bytes())


@functools.cache
def _formula(text: str) -> Formula:
    return Formula(text, "a corpus setting", ("threads", "n", "nx", "ny", "nz"))


@functools.cache
def corpus() -> dict[str, CorpusKernel]:
    """Every kernel, by name."""
    found = {}
    for path in sorted(SOURCES.glob("*.cu")):
        for match in _KERNEL.finditer(path.read_text()):
            words = dict(word.partition("=")[::2] for word in (match["words"] or "").split())
            arguments = tuple(_argument(text, words) for text in match["parameters"].split(","))
            digest = hashlib.sha256(match[0].encode()).hexdigest()[:12]
            found[match["name"]] = CorpusKernel(match["name"], path.stem, digest, arguments, words)
    return found


def _argument(text: str, words: dict[str, str]) -> Argument:
    match = _PARAMETER.fullmatch(text)
    if match is None:
        raise ValueError(f"cannot read the parameter {text!r}")
    constant, type_name, star, name = match.groups()
    return Argument(name, type_name, bool(star), bool(star) and not constant, words.get(name))
