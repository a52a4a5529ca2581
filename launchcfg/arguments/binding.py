"""From the caller's arguments and symbols to what a launch takes, checked against the kernel."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from launchcfg.arguments.array_store import ArrayStore, PlacedArray, is_aligned, overlapping
from launchcfg.arguments.framework_parameters import without_constants
from launchcfg.arguments.launch_arguments import Argument, BoundArguments
from launchcfg.arguments.packing import OPENCL_ALIGNMENT_BYTES, Packer, arrays_in
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.symbols import bind_symbols
from launchcfg.arguments.syntax import Variables
from launchcfg.frameworks.signatures import Signature
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.model.launch import Launch

GivenArguments = Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]]

_UNKNOWN = ParameterType(parameter=Parameter())


class Binder:
    """Binds the arguments of each launch. An array is copied once, however many share it."""

    def __init__(
        self,
        given: GivenArguments,
        symbols: Mapping[str, Any] | None,
        types: Sequence[ParameterType] | None,
        folder: str,
    ) -> None:
        """`symbols` is `None` where the module is the caller's own, with its variables set."""
        self._given = given
        self._symbols = symbols
        self._types = types
        self._store = ArrayStore(folder)
        self._placed: dict[int, PlacedArray] = {}

    def bind(self, kernel: Kernel, launch: Launch[Any], variables: Variables) -> BoundArguments:
        given = self._given
        if callable(given):
            # A function may refill one array for each launch, and a new one may reuse an `id`.
            self._placed = {}
        values = given(launch) if callable(given) else given
        types, appended = self._types_for(values, kernel.signature)
        symbols = (self._symbols or {}).values()
        groups: dict[int, list[Any]] = {}
        separated = []
        for group in overlapping([*arrays_in(values), *arrays_in(symbols)]):
            # Separate copies serve just as well, as long as the kernel only reads them.
            is_apart = launch.device.runtime == "opencl" and not is_aligned(
                group, OPENCL_ALIGNMENT_BYTES
            )
            separated += group if is_apart else []
            groups |= {id(array): [array] if is_apart else group for array in group}

        def place(array: Any) -> PlacedArray:
            if id(array) not in self._placed:
                self._placed |= self._store.place(groups[id(array)], by_content=callable(given))
            return self._placed[id(array)]

        packer = Packer(self._store, place, variables, launch.device)
        parameters: list[Argument] = []
        texts, shown = [], []
        for position, (value, declared) in enumerate(zip(values, types, strict=True)):
            if declared is None:
                texts.append(str(value))
                shown.append(value)
                continue
            try:
                packed, text, plain = packer.parameter(value, declared, position)
            except InputError as error:
                raise InputError(f"{declared.label(position)}: {error}") from None
            parameters += packed
            texts.append(text)
            shown.append(plain)
        for position, value in enumerate(appended, len(values)):
            parameters += packer.parameter(value, _UNKNOWN, position)[0]
        unset = () if self._symbols is None else bind_symbols(kernel, self._symbols, packer)
        arguments = packer.arguments(parameters)
        copies = [
            self._placed[id(each)].allocation for each in separated if id(each) in self._placed
        ]
        apart = tuple(name for name, each in arguments.allocations.items() if each in copies)
        return BoundArguments(arguments, tuple(texts), tuple(shown), packer.names, unset, apart)

    def _types_for(
        self, values: Any, signature: Signature | None
    ) -> tuple[Sequence[ParameterType | None], Sequence[Any]]:
        """`None` for a value that was compiled in. Also what the framework adds to the values."""
        if not isinstance(values, list | tuple):
            raise InputError(
                "args must be a list, or a function of the launch that returns one, not "
                f"{type(values).__name__}"
            )
        types = [_UNKNOWN] * len(values) if self._types is None else self._types
        appended = signature.appended if signature else ()
        if signature and (passed := without_constants(signature, values)) is not None:
            by_position = dict(zip(passed, types, strict=True))
            return [*map(by_position.get, range(len(values)))], appended
        if len(values) == len(types) + len(appended):
            return [*types, *[_UNKNOWN] * len(appended)], ()
        if len(values) != len(types):
            listed = ", ".join(_declaration(declared.parameter) for declared in types)
            raise InputError(
                f"the kernel takes {len(types)} argument{'s' * (len(types) != 1)} ({listed:.300}), "
                f"and {len(values)} {'was' if len(values) == 1 else 'were'} given"
            )
        return types, appended


def _declaration(parameter: Parameter) -> str:
    known = " ".join(filter(None, (parameter.type_name, parameter.name)))
    if known or parameter.kind == "buffer":
        return known or "a buffer"
    return f"{parameter.size_bytes} bytes" if parameter.size_bytes else "unknown"
