"""Names for the builds of a file: as short as tells them apart."""

from collections import Counter
from collections.abc import Sequence

from launchcfg.binaries.name_patterns import repeat_numbers
from launchcfg.binaries.names import demangle, short_name
from launchcfg.model.kernel import Kernel


def distinct_names(kernels: Sequence[Kernel]) -> list[str]:
    """One for each build, which `-k` takes. Overloads keep their parameters; repeats get `#2`."""
    spelled = {name: short_name(name) for name in {kernel.name or "" for kernel in kernels}}
    for spell in (demangle, str):
        uses = Counter(spelled.values())
        spelled = {name: text if uses[text] == 1 else spell(name) for name, text in spelled.items()}
    return [
        spelled[kernel.name or ""] + (f"#{number}" if number else "")
        for kernel, number in zip(kernels, repeat_numbers(kernels), strict=True)
    ]


def target_name(kernel: Kernel) -> str | None:
    """With the settings that it insists on: `gfx90a:xnack-`."""
    return kernel.target and ":".join((kernel.target, *kernel.features))
