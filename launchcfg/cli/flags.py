"""The flags that several commands share, and the numbers typed after them.

`--json` is added to every command by `main`.
"""

import argparse
from typing import Any

from launchcfg.cli.counts import parse_extents as parse_extents
from launchcfg.cli.counts import split_axes
from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula, split_formulas
from launchcfg.sizing.options import BlockSize, SharedSize


def add_kernel_flags(parser: argparse.ArgumentParser) -> None:
    """`-k NAME`, and the device flags."""
    parser.add_argument(
        "-k", "--kernel", metavar="NAME", help="the kernel's mangled, demangled or bare name"
    )
    add_device_flags(parser)


def add_device_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-d", "--device", help="a product (h100), an architecture (gfx90a), cuda:0 or a TOML file"
    )
    parser.add_argument(
        "--units", metavar="COUNT", help="override the device's SMs, CUs or Xe-cores"
    )


def add_compiler_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for source files")
    group.add_argument(
        "-D", dest="macros", action="append", metavar="NAME[=VALUE]", help="define a macro"
    )
    group.add_argument(
        "-I", dest="include_folders", action="append", metavar="FOLDER", help="search for includes"
    )
    group.add_argument(
        "--flag",
        dest="compiler_flags",
        action="append",
        metavar="FLAG",
        help="pass a flag to the compiler, as --flag=--use_fast_math",
    )


def compiler_options(args: argparse.Namespace) -> tuple[str, ...]:
    """For `Source.options`."""
    return (
        *(f"-D{macro}" for macro in args.macros or ()),
        *(f"-I{folder}" for folder in args.include_folders or ()),
        *(args.compiler_flags or ()),
    )


def add_block_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "-t",
        "--threads",
        metavar="SIZES",
        help="consider only these blocks, such as 256 or 128,256 or 16x16,32x8",
    )
    parser.add_argument(
        "--shared", metavar="BYTES", help="a block's dynamic shared memory, such as '8*threads+128'"
    )


def add_option_flags(parser: argparse.ArgumentParser) -> None:
    """The options of `suggest`, but for `tuned`."""
    group = parser.add_argument_group("what the kernel needs")
    add_block_flags(group)
    group.add_argument(
        "--per-thread",
        metavar="COUNT",
        help="the elements that each thread handles, such as 4 or 4x2. With 1/8, eight threads "
        "share each element",
    )
    group.add_argument(
        "--per-block",
        metavar="COUNT",
        help="the elements that each block handles, whatever its size. For one block a row, "
        "give 1, and the number of rows as -n",
    )
    group.add_argument("--max-threads", metavar="COUNT", help="the largest block to consider")
    group.add_argument(
        "--power-of-two",
        action=argparse.BooleanOptionalAction,
        help="whether the block size must be a power of two. By default it must, unless the "
        "kernel is known to have no barrier",
    )
    group.add_argument(
        "--exact",
        action="store_true",
        help="cover exactly n elements, because the kernel has no bounds check",
    )
    group.add_argument(
        "--grid-stride",
        action="store_true",
        help="the kernel has a grid-stride loop, so the grid may be smaller than n",
    )
    group.add_argument(
        "--cooperative",
        action="store_true",
        help="keep the whole grid resident at once, for a cooperative launch",
    )
    group.add_argument(
        "--scalar",
        dest="scalars",
        action="append",
        metavar="PARAMETER=VALUE",
        help="give an integer parameter's value, by its name or its position from 0, as in 3=4096",
    )
    group.add_argument(
        "--strict", action="store_true", help="fail if the launch may be wrong for the kernel"
    )


def suggest_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that `add_option_flags` stands for."""
    return {
        "shared": parse_shared(args.shared),
        "per_thread": _parse_shares(args.per_thread or "1"),
        "per_block": None
        if args.per_block is None
        else parse_extents(args.per_block, "--per-block"),
        "threads": parse_sizes(args.threads),
        "max_threads": parse_count(args.max_threads, "--max-threads"),
        "power_of_two": args.power_of_two,
        "exact": args.exact,
        "grid_stride": args.grid_stride,
        "cooperative": args.cooperative,
        "scalars": _parse_scalars(args.scalars) if args.scalars else None,
        "strict": args.strict,
    }


def parse_count(text: str | None, what: str) -> int | None:
    return None if text is None else Formula(text, what).whole_value()


def _parse_shares(text: str) -> tuple[float, ...]:
    return tuple(Formula(part, "--per-thread").value() for part in split_axes(text))


def _parse_scalars(words: list[str]) -> dict[int | str, int]:
    scalars: dict[int | str, int] = {}
    for word in words:
        key, equals, value = map(str.strip, word.partition("="))
        if not (key and equals):
            raise InputError(f"--scalar takes POSITION=VALUE or NAME=VALUE, not {word!r}")
        what = f"--scalar {key}"
        number = parse_extents(value.removeprefix("-"), what)
        if not isinstance(number, int):
            raise InputError(f"{what} takes one number, not {value!r}")
        position = parse_count(key, "--scalar") if key.isdecimal() else None
        scalars[key if position is None else position] = -number if value[0] == "-" else number
    return scalars


def parse_sizes(text: str | None) -> list[BlockSize] | None:
    if text is None:
        return None
    return [parse_extents(size, "--threads") for size in split_formulas(text)]


def parse_shared(text: str | None) -> SharedSize:
    if text is None:
        return 0
    formula = Formula(text, "--shared", ("threads",))
    return _SharedFormula(formula) if formula.names else formula.whole_value()


class _SharedFormula:
    """A class and not a lambda, so that it pickles."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula

    def __call__(self, threads: int) -> int:
        return self._formula.whole_value({"threads": threads})
