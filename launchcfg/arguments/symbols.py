"""The contents of a module's `__constant__` and `__device__` variables, for one launch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from launchcfg.arguments.device_arrays import is_array
from launchcfg.arguments.launch_arguments import Allocation, Comparison, EmbeddedPointers, View
from launchcfg.arguments.number_types import kind_of
from launchcfg.arguments.packing import Packer, members_of
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.scalars import packed_value
from launchcfg.arguments.syntax import ArrayFile
from launchcfg.arguments.values import Contents, FileArray, GeneratedArray, bytes_of
from launchcfg.binaries.variables import Variable, variables_of
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.traits.variable_use import variables_used

_BYTE = np.dtype(np.uint8)


def bind_symbols(kernel: Kernel, symbols: Mapping[str, Any], packer: Packer) -> tuple[str, ...]:
    """Add the variables to the launch's allocations, and name those that nothing gave a value."""
    known = variables_of(kernel)
    given = {_named(name, known): (name, value) for name, value in symbols.items()}
    if len(given) < len(symbols):
        raise InputError(f"two of the symbols {', '.join(symbols):.200} name one variable")
    for variable, (name, value) in given.items():
        packer.names.setdefault(name, variable_name(variable.name))
        try:
            _add(packer, variable, *_contents(packer, variable, name, value))
        except InputError as error:
            raise InputError(f"{variable_name(variable.name)}: {error}") from None
    others = [variable for variable in variables_used(kernel) if variable not in given]
    for variable in others:
        # What a launch writes there must be undone before the next. Its type is unknown, so it is
        # not compared.
        if not (variable.is_constant or variable.holds_addresses):
            _add(packer, variable, GeneratedArray(_BYTE, 0), (), "skip")
    return tuple(variable.name for variable in others if variable.is_zeros)


def variable_name(name: str) -> str:
    return f"variable {name}"


def _named(name: str, known: Sequence[Variable]) -> Variable:
    found = [each for each in known if name in (each.symbol, each.name)]
    found = found or [each for each in known if each.name.endswith(f"::{name}")]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(each.name for each in found or known)
    if found:
        raise InputError(f"{name!r:.60} fits several variables, so name one: {listed:.300}")
    if not known:
        raise InputError(
            f"there is no variable {name!r:.60}: the kernel's module has no __constant__ or "
            "__device__ variables"
        )
    raise InputError(f"there is no variable {name!r:.60}: the module has {listed:.300}")


def _contents(
    packer: Packer, variable: Variable, key: str, given: Any
) -> tuple[Contents, EmbeddedPointers, Comparison]:
    value, comparison = packer.evaluated(given, variable.name)
    pointers: EmbeddedPointers = ()
    if isinstance(value, GeneratedArray):
        return value, pointers, comparison
    if type(value) in (int, float) and not value and variable.size_bytes not in (2, 4, 8):
        return GeneratedArray(_BYTE, variable.size_bytes), pointers, comparison
    if members_of(value) is not None:
        struct, _, _ = packer.struct(value, variable_name(variable.name), key)
        value, pointers = np.frombuffer(struct.data, _BYTE), struct.pointers
    elif isinstance(value, np.generic):
        value = np.atleast_1d(value)
    elif not (isinstance(value, ArrayFile) or is_array(value)):
        declared = ParameterType(parameter=Parameter(kind="value", size_bytes=variable.size_bytes))
        data, _ = packed_value(value, declared)
        kind = {float: "f", int: "i"}.get(type(value))
        value = np.frombuffer(data, f"{kind}{len(data)}" if kind else _BYTE)
    contents = packer.store.copy(value, by_content=True)
    assert contents is not None
    return contents, pointers, comparison


def _add(
    packer: Packer,
    variable: Variable,
    contents: Contents,
    pointers: EmbeddedPointers,
    comparison: Comparison,
) -> None:
    if contents.size_bytes > variable.size_bytes:
        raise InputError(
            f"it has {variable.size_bytes:,} bytes, and what was given has {contents.size_bytes:,}"
        )
    if contents.size_bytes < variable.size_bytes:
        contents = _completed(packer, variable, contents)
    name = variable_name(variable.name)
    packer.allocations[name] = Allocation(contents, pointers, variable.symbol)
    packer.views[name] = View.of(name, contents, comparison)


def _completed(packer: Packer, variable: Variable, start: Contents) -> Contents:
    """As after a copy to a symbol, the rest keeps its initial value."""
    if not start.size_bytes and variable.is_zeros:
        return GeneratedArray(_BYTE, variable.size_bytes)
    whole = np.zeros(variable.size_bytes, _BYTE)
    whole[: len(variable.initial)] = np.frombuffer(variable.initial, _BYTE)
    whole[: start.size_bytes] = bytes_of(start.array().ravel("K"))
    fits = variable.size_bytes % start.dtype.itemsize == 0 and kind_of(start.dtype) != "V"
    stored: FileArray | None = packer.store.copy(
        whole.view(start.dtype) if fits else whole, by_content=True
    )
    assert stored is not None
    return stored
