"""The corpus's kernels, read from `sources/`, and how each one is launched.

A kernel's arguments follow from its signature. A comment just above it can add to that:

    // with: most=4e6 sizes=powers shared=4*threads per_thread=2 grid_stride steps=64 starts=rows:12

`most` caps the element count, `sizes` names the blocks that it is right for, `compare` says how
outputs may differ between blocks, and any other word gives an argument's value or its contents.
An argument such as `cols=128..4096:32` is drawn afresh for each case, here as a multiple of 32,
and the other settings may be formulas in it: `most=1e8/cols`.
"""

import functools
import hashlib
import lzma
import re
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from launchcfg.model.formula import Formula

SOURCES = Path(__file__).parent / "sources"
CUBINS = Path(__file__).parent / "cubins"
SQUARES = ((8, 8), (16, 16), (32, 32))

_KERNEL = re.compile(
    r'(?:// with: (?P<words>.*)\n)?extern "C" __global__ void (?:__launch_bounds__\(.*?\) )?'
    r"(?P<name>\w+)\((?P<parameters>[^)]*)\) \{\n(?:.*\n)*?\}"
)
_PARAMETER = re.compile(r"\s*(const )?([\w ]+?)(\*?)(?: __restrict__)? (\w+)")
_RANGE = re.compile(r"(\d+)\.\.(\d+)(?::(\d+))?")


class Problem(NamedTuple):
    """What one case of a kernel is launched on."""

    extents: tuple[int, ...]
    drawn: dict[str, int]
    """The values of the arguments that have a range."""


@dataclass(frozen=True)
class Argument:
    name: str
    type_name: str
    is_buffer: bool
    is_written: bool
    setting: str | None
    """A scalar's value as a formula or a range, or the pattern that fills a buffer."""

    @property
    def is_integer(self) -> bool:
        return not self.is_buffer and self.type_name not in ("float", "double")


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
    def ranges(self) -> dict[str, range]:
        """Of the arguments that are drawn for each case."""
        found = {name: _RANGE.fullmatch(text) for name, text in self.words.items()}
        return {
            name: range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
            for name, match in found.items()
            if match
        }

    def most_elements(self, drawn: dict[str, int]) -> int:
        usual = "4e7" if self.extent_names == ("n",) else "2e7"
        return int(self.value(self.words.get("most", usual), Problem((), drawn)))

    @property
    def per_thread(self) -> Fraction:
        return Fraction(self.words.get("per_thread", "1"))

    @property
    def per_block(self) -> int | None:
        return int(self.words["per_block"]) if "per_block" in self.words else None

    @property
    def is_long(self) -> bool:
        """Whether it is recorded only near its `most`, where it takes 50 us or more."""
        return "long" in self.family

    @property
    def grid_stride(self) -> bool:
        return "grid_stride" in self.words

    @property
    def held_out(self) -> bool:
        """Whether fitting must leave it alone. Once it guides a change, rename its file."""
        return self.family.startswith("unseen")

    def shared_bytes(self, threads: int) -> int:
        return _formula(self.words.get("shared", "0"), ("threads",)).whole_value(
            {"threads": threads}
        )

    def value(self, text: str, problem: Problem) -> float:
        """Work out a formula in the extents and the arguments that are drawn or plain numbers."""
        known = {name: int(word) for name, word in self.words.items() if word.isdecimal()}
        known |= dict(zip(self.extent_names, problem.extents, strict=False)) | problem.drawn
        return _formula(text, tuple(known)).value(known)

    def scalar(self, argument: Argument, problem: Problem) -> float:
        if argument.name in (*self.extent_names, *problem.drawn):
            return self.value(argument.name, problem)
        return self.value(argument.setting or "1", problem)

    def scalars(self, problem: Problem) -> dict[int, int]:
        """Its integer arguments by position, as a framework would pass them to `suggest`."""
        return {
            position: int(self.scalar(argument, problem))
            for position, argument in enumerate(self.arguments)
            if argument.is_integer
        }

    @property
    def options(self) -> dict[str, Any]:
        """What its author would pass to `suggest`."""
        options: dict[str, Any] = {}
        if "shared" in self.words:
            options["shared"] = self.shared_bytes
        if self.per_thread != 1:
            options["per_thread"] = (self.per_thread,) * len(self.extent_names)
        if self.per_block:
            options["per_block"] = self.per_block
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
def _formula(text: str, names: tuple[str, ...]) -> Formula:
    return Formula(text, "a corpus setting", names)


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
