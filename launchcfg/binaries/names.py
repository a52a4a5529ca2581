"""Kernel names as people know them: demangled, bare, and matched against what they type."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Back-references and packs can multiply a name's text without end, so the demangler is held to
# these limits, and to its own on depth. Its time follows its output.
MAX_MANGLED_CHARACTERS = 16_384
MAX_DEMANGLED_CHARACTERS = 1 << 18
MAX_EXPANSION = 256

_ANONYMOUS = "(anonymous namespace)"
# SYCL names a kernel as C++ names the type information of its class, with `_ZTS`.
_SYCL_PREFIX = "typeinfo name for "
# nvcc -rdc puts `__nv_static_<length>_<module>_` before the name of a static kernel.
_STATIC_PREFIX = r"__nv_static_(\d{1,4})_"


@lru_cache(maxsize=1 << 14)
def demangle(name: str) -> str:
    """`void ns::scale<float>(float*, int)`, or the name itself if it is not mangled C++."""
    mangled = _without_static_prefix(name)
    if not mangled.startswith("_Z") or len(mangled) > MAX_MANGLED_CHARACTERS:
        return name
    import demangle as library

    longest = min(MAX_DEMANGLED_CHARACTERS, MAX_EXPANSION * len(mangled))
    text = library.demangle(mangled, language="itanium", limits=library.Limits(max_output=longest))
    return name if text == mangled else text


def parameter_types(name: str) -> list[str] | None:
    """`float*` and `int`, or `None` if the name is not mangled C++."""
    if demangle(name) == name or name.startswith("_ZTS"):
        return None
    full, instance, _ = _spellings(name)
    return split_list(full[len(instance) :])


def split_list(text: str) -> list[str] | None:
    """The items of the bracketed list that ends the text."""
    items, depth, end = [], 0, len(text) - 1
    for at in range(end, -1, -1) if text.endswith(")") else ():
        depth += (text[at] in ")>") - (text[at] in "(<")
        if depth == 0 or (depth == 1 and text[at] == ","):
            items.append(text[at + 1 : end].strip())
            end = at
        if depth == 0:
            return [] if items in ([""], ["void"]) else items[::-1]
    return None


def bare_name(name: str) -> str:
    """`scale`: no return type, namespace, template arguments or parameters."""
    return name if demangle(name) == name else _spellings(name)[-1].rpartition("::")[2]


def short_name(name: str) -> str:
    """`ns::scale<float>`: no return type or parameters."""
    return name if demangle(name) == name else _spellings(name)[1]


def without_signature(demangled: str) -> str:
    """`short_name`, for a name that another tool has demangled."""
    return _split(demangled.removesuffix(" [clone .kd]"))[1]


def is_shared_template(name: str) -> bool:
    """Whether it is a template instance that is neither `static` nor in an unnamed namespace."""
    bare = bare_name(name)
    internal = (f"L{len(bare)}{bare}", "_GLOBAL__N_", "_INTERNAL_", "__nv_static_")
    return short_name(name).endswith(">") and not any(mark in name for mark in internal)


class NameQuery:
    """A name as typed: mangled, demangled or bare, with as much of the rest as is needed."""

    def __init__(self, text: str) -> None:
        self.text = text
        typed = text.strip().removeprefix(_SYCL_PREFIX)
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
    full = full.removeprefix(_SYCL_PREFIX)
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
