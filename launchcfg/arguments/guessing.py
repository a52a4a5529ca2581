"""Arguments for a kernel whose caller gave none, written in the syntax of `--arg`."""

import re
from collections.abc import Iterator, Sequence

from launchcfg.arguments.number_types import kind_of, type_code
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.model.errors import InputError, NeedsPlaneError

# Neither 0 nor 1, so that scaling or adding by it changes the data.
_FLOAT = "1.5"

_STRIDE_NAMES = r"\w*stride|inc[xy]?"
_NAMED_VALUES = {
    "nx": r"nx|w|width|n?_?cols|(num_?)?columns",
    "ny": r"ny|h|height|(n|num)?_?rows",
    "nz": r"nz",
    "n": r"n|count|size|len(gth)?|total|(n|num)_?(elem|item|val|point|particle)\w*",
    "0": r"\w*offset|start|first|begin",
    "1": rf"{_STRIDE_NAMES}|(n|num|max)?_?(iter|step|round|rep)\w*",
}


def guesses(types: Sequence[ParameterType] | None, dimensions: int) -> list[tuple[str, ...]]:
    """The likeliest first. There are several only where the binary does not say the types."""
    if types is None:
        raise InputError("the kernel does not describe its parameters: give the arguments")
    for position, declared in enumerate(types):
        is_struct = declared.element is None and declared.size_bytes not in (1, 2, 4, 8)
        if declared.parameter.kind == "value" and is_struct:
            raise InputError(
                f"{declared.label(position)} is a struct, which cannot be guessed: give the "
                "arguments, that one like '{f32[n],i32=n}'"
            )
    found = [
        tuple(_written(types, kinds, untyped_buffer, dimensions))
        for untyped_buffer in ("f32[n]", "f64[n]", "f32[4*n]")
        for kinds in _kinds(types)
    ]
    return list(dict.fromkeys(found))


def as_partial_sums(text: str) -> str:
    """For a buffer that turned out to get one value a block."""
    return f"{text.partition('[')[0]}[blocks]:sum"


def guessed_counts(types: Sequence[ParameterType], guess: Sequence[str]) -> list[str]:
    """The integers that got a value for want of a better one, and may be a loop's count."""
    return [
        f"{declared.label(position)} was guessed as {value}"
        for position, (declared, text) in enumerate(zip(types, guess, strict=True))
        for code, _, value in [text.partition("=")]
        if re.fullmatch(r"[iu](32|64)", code)
        and value not in ("0", "n", "nx", "ny", "nz")
        and not re.fullmatch(_STRIDE_NAMES, (declared.parameter.name or "").lower())
    ]


def _kinds(types: Sequence[ParameterType]) -> Iterator[list[str]]:
    """Ways to read the parameters, each as `buffer`, `shared`, `integer` or `float`."""
    kinds = [_kind(declared) for declared in types]
    wide = [at for at, declared in enumerate(types) if declared.parameter.kind is None]
    if len(types) > 1 and wide and "integer" not in kinds:
        # Something must say how long the buffers are, and a `size_t` looks like a pointer.
        yield ["integer" if at == wide[-1] else kind for at, kind in enumerate(kinds)]
    yield kinds
    untyped = [
        at for at, declared in enumerate(types) if kinds[at] == "integer" and not declared.element
    ]
    has_typed = len(untyped) < kinds.count("integer")
    for length in [None] if has_typed else reversed(untyped):
        yield ["float" if at in untyped and at != length else kind for at, kind in enumerate(kinds)]


def _kind(declared: ParameterType) -> str:
    if declared.parameter.kind != "value":
        return "shared" if declared.parameter.kind == "shared" else "buffer"
    return (
        "float" if declared.element is not None and kind_of(declared.element) == "f" else "integer"
    )


def _written(
    types: Sequence[ParameterType], kinds: list[str], untyped_buffer: str, dimensions: int
) -> Iterator[str]:
    integers = _integers(
        {at: types[at] for at, kind in enumerate(kinds) if kind == "integer"}, dimensions
    )
    for position, (declared, kind) in enumerate(zip(types, kinds, strict=True)):
        element = declared.element
        if kind == "shared":
            yield f"shared[{(element.itemsize if element else 16) * declared.lanes}*threads]"
        elif kind == "buffer" and element is None:
            yield f"{untyped_buffer}=random"
        elif kind == "buffer" and element is not None:
            length = "n" if declared.lanes == 1 else f"{declared.lanes + (declared.lanes == 3)}*n"
            # An integer output is often a counter, which must start at 0.
            is_counter = kind_of(element) != "f" and not declared.is_const and _has_input(types)
            yield f"{type_code(element)}[{length}]" + ("" if is_counter else "=random")
        else:
            size_bytes = declared.size_bytes or 8
            letter = "f" if kind == "float" and size_bytes > 1 else "i"
            code = type_code(element) if element else f"{letter}{8 * size_bytes}"
            value = f"{code}={integers.get(position, _FLOAT)}"
            members = size_bytes // element.itemsize if element else 1
            yield value if members == 1 else f"{{{','.join([value] * members)}}}"


def _has_input(types: Sequence[ParameterType]) -> bool:
    return any(declared.is_const and declared.parameter.kind == "buffer" for declared in types)


def _integers(types: dict[int, ParameterType], dimensions: int) -> dict[int, str]:
    """Give the extents of n to the integers: by name where there is one, else in order."""
    extents = ["n"] if dimensions == 1 else ["nx", "ny", "nz"][:dimensions]
    values = {}
    for position, declared in types.items():
        name = (declared.parameter.name or "").lower()
        named = (value for value, names in _NAMED_VALUES.items() if re.fullmatch(names, name))
        value = next(named, None)
        if declared.lanes > 1 or (declared.size_bytes or 8) < 4:
            values[position] = "1"
        elif value in ("nx", "ny", "nz") and dimensions == 1:
            raise NeedsPlaneError(
                f"{declared.label(position)} suggests a 2-D kernel: give n as WIDTHxHEIGHT, or "
                "give the arguments"
            )
        elif value is not None and (value != "n" or dimensions == 1):
            values[position] = value
    left = [extent for extent in extents if extent not in values.values()]
    # A matrix product's inner dimension must fit in buffers of n elements.
    spare = "1" if dimensions == 1 else f"min({','.join(extents)})"
    for position in types:
        if position not in values:
            values[position] = left.pop(0) if left else spare
    return values
