"""The parameters that a sweep tunes with the block, and the options that are formulas in them."""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula, split_formulas
from launchcfg.model.integers import as_shape, is_sequence, whole_number
from launchcfg.searching.executors import checked_executor
from launchcfg.searching.parameters import Restriction, checked_parameters, restrictions_from
from launchcfg.sizing.options import Options

DEFAULT_EVALUATIONS = 100
REGISTER_CAP = "max_registers"
"""The name that a register cap has among a trial's parameters."""

BLOCK_NAMES = ("threads", "tx", "ty", "tz")
N_NAMES = ("n", "nx", "ny", "nz")
_RESERVED = {*BLOCK_NAMES, *N_NAMES, "blocks", "bx", "by", "bz", REGISTER_CAP}
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MOST_REGISTERS = 512

Values = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """What makes a sweep more than a list of one build's launches."""

    values: Mapping[str, tuple[Any, ...]]
    """Each parameter's, with the register caps. The block macros are not among them."""
    block_macros: tuple[str, ...]
    sides: Mapping[str, tuple[int, ...]]
    """The values of those block macros that the caller listed among the parameters."""
    restrictions: tuple[Restriction, ...]
    evaluations: int | None
    """`None` if every configuration is to be tried."""
    seed: int
    executor: Executor | None

    @classmethod
    def checked(
        cls,
        dimensions: int,
        *,
        parameters: Any,
        block_macros: tuple[str, ...],
        max_registers: Any,
        where: Any,
        evaluations: Any,
        seed: Any,
        executor: Any,
    ) -> Self | None:
        """`None` if nothing of the kind was asked for."""
        values = checked_parameters({} if parameters is None else parameters)
        if block_macros and (
            len(block_macros) != dimensions or not all(map(_NAME.fullmatch, block_macros))
        ):
            raise InputError(
                f"n has {dimensions} dimension{'s' * (dimensions > 1)}, so name as many block "
                f"macros, not {','.join(block_macros)!r:.60}"
            )
        sides = {
            name: tuple(whole_number(side, name, minimum=1) for side in values.pop(name))
            for name in dict.fromkeys(block_macros)
            if name in values
        }
        for name, listed in values.items():
            _check_parameter(name, listed)
        if max_registers is not None:
            [caps] = checked_parameters({REGISTER_CAP: max_registers}).values()
            values[REGISTER_CAP] = tuple(map(_register_cap, caps))
        if evaluations is not None:
            evaluations = whole_number(evaluations, "evaluations", minimum=1)
        elif values or sides:
            evaluations = DEFAULT_EVALUATIONS
        names = [*values, *dict.fromkeys(block_macros)]
        restrictions = restrictions_from(where, names, (*BLOCK_NAMES, *N_NAMES))
        seed, executor = whole_number(seed, "seed"), checked_executor(executor)
        if not (names or restrictions or evaluations or executor):
            return None
        return cls(
            values=values,
            block_macros=block_macros,
            sides=sides,
            restrictions=tuple(restrictions),
            evaluations=evaluations,
            seed=seed,
            executor=executor,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Those of a trial's `parameters`."""
        return (*self.values, *dict.fromkeys(self.block_macros))

    @property
    def code_names(self) -> tuple[str, ...]:
        """Those that the caller made up, but for the block macros."""
        return tuple(name for name in self.values if name != REGISTER_CAP)


class OptionFormulas:
    """`per_thread`, `per_block` and `shared`, where they were given as text."""

    def __init__(
        self, names: Collection[str], *, per_thread: Any, per_block: Any, shared: Any
    ) -> None:
        self.plain = {"per_thread": per_thread, "per_block": per_block, "shared": shared}
        """As given, with the default in each formula's place."""
        self.texts = repr([each for each in self.plain.values() if not callable(each)])
        self._axes: dict[str, list[Any]] = {}
        for option, default in (("per_thread", 1), ("per_block", None)):
            given = self.plain[option]
            axes = split_formulas(given) if isinstance(given, str) else given
            if is_sequence(axes) and any(isinstance(each, str) for each in axes):
                self._axes[option] = [
                    Formula(each, option, names) if isinstance(each, str) else each for each in axes
                ]
                self.plain[option] = default
        self._shared = None
        if isinstance(shared, str):
            self._shared = Formula(shared, "shared", ["threads", *names])
            self.plain["shared"] = 0

    def applied(self, options: Options, values: Values) -> Options:
        """The options for the build with these values."""
        if not (self._axes or self._shared):
            return options
        given: dict[str, Any] = {
            "per_thread": options.per_thread,
            "per_block": options.per_block,
        } | {
            option: [each.value(values) if isinstance(each, Formula) else each for each in axes]
            for option, axes in self._axes.items()
        }
        worked_out = Options.checked(**given)
        shared = options.shared
        if self._shared is not None:
            varies = "threads" in self._shared.names
            shared = (
                _SharedBytes(self._shared, values) if varies else self._shared.whole_value(values)
            )
        return dataclasses.replace(
            options, per_thread=worked_out.per_thread, per_block=worked_out.per_block, shared=shared
        )


@dataclass(frozen=True, eq=False)
class _SharedBytes:
    formula: Formula
    values: Values

    def __call__(self, threads: int) -> int:
        return self.formula.whole_value({**self.values, "threads": threads})


def n_variables(n: Any) -> dict[str, int]:
    sizes = as_shape(n)
    return dict(zip(N_NAMES, (math.prod(sizes), *sizes), strict=True))


def numbers_among(values: Values) -> dict[str, float]:
    """Those that an argument's formula may use."""
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


def _check_parameter(name: str, values: Sequence[Any]) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"a parameter's name must be that of a macro, not {name!r:.60}")
    if name in _RESERVED:
        raise InputError(
            f"{name} has a meaning of its own in a sweep, so no parameter may be named so"
        )
    for value in values:
        # A backslash at its end would join the next line of source to the macro.
        is_line = (
            isinstance(value, str) and value.isprintable() and not value.rstrip().endswith("\\")
        )
        is_number = isinstance(value, int | float) and abs(value) < 2**64 and math.isfinite(value)
        if not (is_line or is_number):
            raise InputError(
                f"a value of {name} must be a number or one line of code, not {value!r:.60}"
            )


def _register_cap(cap: Any) -> int | None:
    if cap is None:
        return None
    count = whole_number(cap, REGISTER_CAP, minimum=1)
    if count > _MOST_REGISTERS:
        raise InputError(f"{REGISTER_CAP} must be at most {_MOST_REGISTERS}, not {count}")
    return count
