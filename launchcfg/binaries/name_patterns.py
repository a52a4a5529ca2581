"""Picking kernels by name, wildcard or part of a name."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from launchcfg.binaries.names import NameQuery, bare_name, demangle, short_name
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel


def repeat_numbers(kernels: Iterable[Kernel]) -> list[int | None]:
    """For each build, its place among those of the same name and target; `None` if it is alone."""
    keys = [(kernel.name, kernel.target, kernel.features) for kernel in kernels]
    totals = Counter(keys)
    seen: Counter[object] = Counter()
    numbers: list[int | None] = []
    for key in keys:
        if totals[key] > 1:
            seen[key] += 1
        numbers.append(seen.get(key))
    return numbers


class NamePatterns:
    """What any of several patterns matches. With none, everything."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._patterns = [_Pattern(text) for text in texts]
        self._seen: dict[str, bool] = {}

    def may_want(self, name: str) -> bool:
        """A reader's filter. `picked` narrows what it lets through."""
        if name not in self._seen:
            self._seen[name] = not self._patterns or any(
                pattern.is_exactly(name) or pattern.is_loosely(name) for pattern in self._patterns
            )
        return self._seen[name]

    def picked(self, kernels: list[Kernel]) -> tuple[list[Kernel], list[str]]:
        """The builds that are meant, and the patterns that match none."""
        if not self._patterns:
            return kernels, []
        matches = [pattern.indices_in(kernels) for pattern in self._patterns]
        unmatched = [
            pattern.text
            for pattern, indices in zip(self._patterns, matches, strict=True)
            if not indices
        ]
        return [kernels[index] for index in sorted(set().union(*matches))], unmatched

    def near(self, text: str) -> list[str]:
        """What an unmatched pattern may have meant, of the names that were come across."""
        return NameQuery(text.strip("*?") or text).near(self._seen)


class _Pattern:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise InputError("a kernel pattern is empty")
        self.text = text
        numbered = re.fullmatch(r"(.+)#(\d{1,9})", text)
        self._repeat = int(numbered[2]) if numbered else None
        self._name = numbered[1] if numbered else text
        self.is_exactly = NameQuery(self._name).matches
        has_wildcard = not set("*?[").isdisjoint(self._name)
        self._wildcard = re.compile(fnmatch.translate(self._name)) if has_wildcard else None

    def is_loosely(self, name: str) -> bool:
        if self._name.startswith("_Z") and self._name in name:
            return True
        if self._name.lower() in demangle(name).lower():
            return True
        if self._wildcard is None:
            return False
        short, bare = short_name(name), bare_name(name)
        unqualified = bare + short.partition(f"::{bare}")[2]
        return any(map(self._wildcard.match, (name, demangle(name), short, unqualified, bare)))

    def indices_in(self, kernels: list[Kernel]) -> set[int]:
        """A whole name means that kernel, as it does everywhere else, and not `name_v2` too."""
        names = {kernel.name or "" for kernel in kernels}
        meant = set(filter(self.is_exactly, names)) or set(filter(self.is_loosely, names))
        indices = {index for index, kernel in enumerate(kernels) if kernel.name in meant}
        if self._repeat is None:
            return indices
        numbers = repeat_numbers(kernels)
        return {index for index in indices if (numbers[index] or 1) == self._repeat}
