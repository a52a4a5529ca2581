"""Notes on the parameters that the compiler was given and that did not take effect."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from launchcfg.binaries.machine_code import machine_code
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.parameters import REGISTER_CAP


def ignored_caps(configurations: Sequence[Configuration]) -> list[str]:
    return [
        f"with {REGISTER_CAP}={cap} the kernel has {each.kernel.registers} registers: the compiler "
        "keeps to no cap below its own least, and a launch bound in the source overrides any"
        for each in configurations
        if (cap := dict(each.parameters).get(REGISTER_CAP)) and cap < (each.kernel.registers or 0)
    ][:1]


def ignored_parameters(
    configurations: Sequence[Configuration], names: Iterable[str]
) -> Iterator[str]:
    """The source may name a parameter only in another kernel, or in code that is compiled out."""
    kernels = {each.parameters: each.kernel for each in configurations}
    builds = {
        values: (code, dataclasses.replace(kernel, name=None, image=None))
        for values, kernel in kernels.items()
        if (code := machine_code(kernel))
    }
    for name in names:
        by_others: defaultdict[Any, dict[Any, Any]] = defaultdict(dict)
        for values, build in builds.items():
            others = dict(values)
            value = others.pop(name)
            by_others[(*others.items(),)][value] = build
        groups = [group for group in by_others.values() if len(group) > 1]
        # A search may have compared just two values that happen to compile alike.
        tried = {dict(values)[name] for values in builds}
        compared = {value for group in groups for value in group}
        if groups and compared == tried and all(len({*each.values()}) == 1 for each in groups):
            yield (
                f"builds that differ only in {name} have the same machine code for this kernel, "
                "so its best value is chance: check that this kernel uses it"
            )
