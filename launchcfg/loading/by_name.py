"""Which function in a file a name means."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from launchcfg.binaries.contents import Contents, Place
from launchcfg.binaries.names import NameQuery, demangle, is_shared_template, short_name
from launchcfg.binaries.sources import entry_names
from launchcfg.model.code import Source
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.model.printable import printable

Form = Kernel | Source
Found = list[tuple[Place, Form]]
_Item = TypeVar("_Item")

_MAX_LISTED = 8
_MAX_LISTED_CHARACTERS = 200


class KernelNameError(InputError):
    """The name, or the lack of one, picks out no single kernel."""


class KernelRequest:
    """The name that a caller gave, or none, and the names that a reader came across."""

    def __init__(self, name: str | None) -> None:
        if not isinstance(name, str | None):
            raise InputError(f"a kernel's name must be text, not {name!r:.60}")
        self.name = name
        numbered = re.fullmatch(r"(.*)#(\d{1,9})", name or "")
        self.repeat = int(numbered[2]) if numbered else None
        text = numbered[1] if numbered else name
        self._query = NameQuery(text) if text else None
        self._seen: dict[str, bool] = {}

    def wants(self, mangled: str) -> bool:
        if mangled not in self._seen:
            # With no name asked for, a second one is an error, so its figures are never needed.
            self._seen[mangled] = self._query.matches(mangled) if self._query else not self._seen
        return self._seen[mangled]

    def choose(self, names: Collection[str], label: str) -> str:
        """The one meant among `names`, or an error that says what there is to choose from."""
        matching = [name for name in names if self.wants(name)]
        if not self._seen:
            raise KernelNameError(f"{label} has no kernels")
        if self._query is None:
            if len(self._seen) > 1 or not matching:
                count, listing = len(self._seen), _listing(self._seen)
                raise KernelNameError(f"{label} has {count:,} kernels, so name one: {listing}")
            return matching[0]
        if not matching:
            near = self._query.near(self._seen)
            hint = f"Did you mean {_joined(near)}?" if near else f"It has {_listing(self._seen)}"
            raise KernelNameError(f"{label} has no kernel named {self._query.text!r:.200}. {hint}")
        best = self._query.closest(matching)
        if len(best) > 1:
            raise KernelNameError(
                f"{self._query.text!r:.200} fits {len(best):,} kernels in {label}, so name one: "
                f"{_listing(best)}"
            )
        return best[0]


def forms_by_name(contents: Contents, usable: Callable[[Form], bool]) -> dict[str, Found]:
    by_name: dict[str, Found] = {}
    for place, kernel in zip(contents.kernel_places, contents.kernels, strict=True):
        if usable(kernel):
            by_name.setdefault(kernel.name or "", []).append((place, kernel))
    for place, source in zip(contents.source_places, contents.sources, strict=True):
        if usable(source):
            for name in entry_names(source) or ():
                by_name.setdefault(name, []).append((place, source))
    return by_name


def grouped_by_container(found: Iterable[tuple[Place, _Item]]) -> list[list[tuple[Place, _Item]]]:
    """The entries of each fatbin or bundle together, and each loose one alone."""
    groups: dict[int, list[tuple[Place, _Item]]] = {}
    for index, (place, item) in enumerate(found):
        groups.setdefault(place.container or -index, []).append((place, item))
    return list(groups.values())


def one_function(name: str, found: Found, repeat: int | None) -> list[Form]:
    """The forms of one function, where several modules may each have a kernel of this name."""
    repeats: list[Found] = []
    for group in grouped_by_container(found):
        # The same name for other targets, as in a folder of builds, is the same function.
        home = next((each for each in repeats if _builds(each).isdisjoint(_builds(group))), None)
        if home is None:
            repeats.append(group)
        else:
            home += group
    if repeat is not None:
        if not 1 <= repeat <= len(repeats):
            raise InputError(
                f"{_shown(name)} has no #{repeat}: they run from #1 to #{len(repeats)}"
            )
        return [form for _, form in repeats[repeat - 1]]

    # PTX can only be compared as whole modules, so builds decide where there are any.
    deciding = Kernel if any(isinstance(form, Kernel) for _, form in found) else Source
    merged: dict[object, Form] = {}
    for group in repeats:
        for _, form in group:
            first = merged.setdefault(_build(form), form)
            if isinstance(form, deciding) and not _same_function(name, first, form):
                raise _repeated(name, repeats)
    return list(merged.values())


def _build(form: Form) -> object:
    return form.target, form.features if isinstance(form, Kernel) else form.language


def _builds(found: Found) -> set[object]:
    return {_build(form) for _, form in found}


def _same_function(name: str, first: Form, second: Form) -> bool:
    if first is second:
        return True
    # Each file that uses a template gets its own copy, which C++ requires to mean the same.
    is_shared = is_shared_template(name)
    if isinstance(first, Source) and isinstance(second, Source):
        return is_shared or first.content == second.content
    assert isinstance(first, Kernel) and isinstance(second, Kernel)
    if replace(first, image=None) != replace(second, image=None):
        return False

    from launchcfg.binaries.machine_code import machine_code

    return is_shared or machine_code(first) == machine_code(second)


def _repeated(name: str, repeats: list[Found]) -> InputError:
    lines = []
    for number, group in enumerate(repeats[:_MAX_LISTED], 1):
        place, form = group[0]
        figures = ""
        if isinstance(form, Kernel):
            shared_bytes = (form.shared_bytes or 0) + (form.dynamic_shared_bytes or 0)
            figures = f" ({form.registers} registers, {shared_bytes:,} bytes shared)"
        lines.append(f"\n  #{number} in {_shortened(place.label)}{figures}")
    more = f"\n  and {len(repeats) - len(lines):,} more" if len(repeats) > len(lines) else ""
    return InputError(
        f"{len(repeats):,} different kernels are named {_shown(name)}: add a number to the name, "
        f"as in '{_shown(name)}#2'{''.join(lines)}{more}"
    )


def _listing(names: Collection[str]) -> str:
    """The shortest spellings that tell the first few apart."""
    first = [name for name, _ in zip(names, range(_MAX_LISTED), strict=False)]
    for spell in (short_name, demangle, str):
        spellings = [spell(name) for name in first]
        if len(set(spellings)) == len(first):
            break
    more = f" and {len(names) - len(first):,} more" if len(names) > len(first) else ""
    return _joined(spellings) + more


def _joined(spellings: list[str]) -> str:
    return ", ".join(map(_shortened, spellings))


def _shown(name: str) -> str:
    return _shortened(short_name(name))


def _shortened(text: str) -> str:
    if len(text) > _MAX_LISTED_CHARACTERS:
        text = f"{text[: _MAX_LISTED_CHARACTERS // 2]}...{text[-_MAX_LISTED_CHARACTERS // 2 :]}"
    return printable(text)
