"""Kernel names as people know them: demangled, bare, and matched against what they type."""

import re
from collections.abc import Iterable
from functools import lru_cache

# The demangler recurses on the C stack, and back-references can double its output each time.
MAX_MANGLED_CHARACTERS = 16_384
MAX_DEMANGLED_CHARACTERS = 1 << 18

_PROBE_CHARACTERS = 1 << 24
_ANONYMOUS = "(anonymous namespace)"
# nvcc -rdc puts `__nv_static_<length>_<module>_` before the name of a static kernel.
_STATIC_PREFIX = r"__nv_static_(\d{1,4})_"


@lru_cache(maxsize=1 << 14)
def demangle(name: str) -> str:
    """`void ns::scale<float>(float*, int)`, or the name itself if it is not mangled C++."""
    mangled = _without_static_prefix(name)
    if not mangled.startswith("_Z") or len(mangled) > MAX_MANGLED_CHARACTERS:
        return name
    return (_expands_safely(mangled) and _demangled(mangled)) or name


def bare_name(name: str) -> str:
    """`scale`: no return type, namespace, template arguments or parameters."""
    return name if demangle(name) == name else _spellings(name)[-1].rpartition("::")[2]


def short_name(name: str) -> str:
    """`ns::scale<float>`: no return type or parameters."""
    return name if demangle(name) == name else _spellings(name)[1]


def is_shared_template(name: str) -> bool:
    """Whether it is a template instance that is neither `static` nor in an unnamed namespace."""
    bare = bare_name(name)
    internal = (f"L{len(bare)}{bare}", "_GLOBAL__N_", "_INTERNAL_", "__nv_static_")
    return short_name(name).endswith(">") and not any(mark in name for mark in internal)


class NameQuery:
    """A name as typed: mangled, demangled or bare, with as much of the rest as is needed."""

    def __init__(self, text: str) -> None:
        self.text = text
        typed = text.strip()
        self._squeezed = _squeeze(_split(typed)[0] if typed.endswith(")") else typed)
        # A mangled name spells out the function's own identifier, so most need no demangling.
        outside = _outside_brackets(self._squeezed.replace(_squeeze(_ANONYMOUS), ""))
        self._identifier = outside.rpartition("::")[2]

    def matches(self, name: str) -> bool:
        if name == self.text:
            return True
        if self._identifier not in name:
            return False
        return any(
            spelling == self._squeezed or spelling.endswith("::" + self._squeezed)
            for spelling in map(_squeeze, _spellings(name))
        )

    def closest(self, names: Iterable[str]) -> list[str]:
        """Of names that match, those that match best: `f` means `f` before it means `ns::f`."""
        names = list(names)
        if self.text in names:
            return [self.text]
        whole = [name for name in names if self._squeezed in map(_squeeze, _spellings(name))]
        return whole or names

    def near(self, names: Iterable[str], count: int = 5) -> list[str]:
        """What may have been meant, among names that do not match."""
        import difflib

        typed = (self._identifier or self.text).lower()[:200]
        known: dict[str, list[str]] = {}
        for name in names:
            spelling = name if self.text.startswith("_Z") else bare_name(name)
            known.setdefault(spelling[:200].lower(), []).append(name)
        if typed in known:  # The right function, with other template arguments or parameters.
            return [demangle(name) for name in known[typed][:count]]
        close = [each for each in known if typed in each][:count]
        close += difflib.get_close_matches(typed, list(known)[:2000], count)
        spell = str if self.text.startswith("_Z") else bare_name
        return [spell(known[each][0]) for each in list(dict.fromkeys(close))[:count]]


def _without_static_prefix(name: str) -> str:
    if name.startswith("__nv_static_") and (prefix := re.match(_STATIC_PREFIX, name)):
        return name[prefix.end() + int(prefix[1]) + 1 :]
    return name


def _demangled(mangled: str) -> str | None:
    import pycxxfilt

    try:
        text: str | None = pycxxfilt.demangle(mangled)
    except (ValueError, MemoryError):
        return None
    return text if text and len(text) <= MAX_DEMANGLED_CHARACTERS else None


def _expands_safely(mangled: str) -> bool:
    """Let the back-references in a few at a time, with the rest pointed at the first component."""
    references = [found.start() for found in re.finditer(r"S[0-9A-Z]{1,3}_", mangled)]
    admitted, length = 0, len(mangled)
    while True:
        admitted += (_PROBE_CHARACTERS // length).bit_length() - 1
        if admitted >= len(references):
            return True
        head, tail = mangled[: references[admitted]], mangled[references[admitted] :]
        tail = re.sub(r"(?<=S)[0-9A-Z]{1,3}(?=_)", lambda found: "0" * len(found[0]), tail)
        probe = _demangled(head + tail)
        if probe is None:
            return False
        length = len(probe)


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _outside_brackets(text: str) -> str:
    depth, kept = 0, []
    for piece in re.split(r"([<>()])", text):
        if piece in ("<", "("):
            depth += 1
        elif piece in (">", ")"):
            depth -= 1
        elif depth <= 0:
            kept.append(piece)
    return "".join(kept)


def _before_closing_group(text: str, opening: str, closing: str) -> str:
    """Drop the bracketed group that ends `text`, if one does."""
    if not text.endswith(closing):
        return text
    depth = 0
    for found in reversed(list(re.finditer(f"[{opening}{closing}]", text))):
        depth += 1 if found[0] == closing else -1
        if depth == 0:
            return text[: found.start()]
    return text


def _spellings(name: str) -> tuple[str, str, str]:
    """`ns::f<T>(int)`, `ns::f<T>` and `ns::f`."""
    full = demangle(name)
    return (name, name, name) if full == name else _split(full)


def _split(full: str) -> tuple[str, str, str]:
    # ABI tags and the suffixes of a compiler's clones are no part of the name in the source.
    full = re.sub(r"\[abi:\w+\]| \(\.[\w.]+\)$", "", full)
    instance = _before_closing_group(full, "(", ")")
    template = _before_closing_group(instance, "<", ">")
    # Only templates have a return type: `void`, or something like `enable_if<...>::type`.
    start = 0
    if template.startswith("void "):
        start = len("void ")
    elif template != instance:
        start = template.replace(_ANONYMOUS, "_" * len(_ANONYMOUS)).rfind(" ") + 1
    return full[start:], instance[start:], template[start:]
