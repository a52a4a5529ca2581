"""One Kernel for a function that a framework has compiled for several argument types."""

from collections.abc import Callable, Sequence
from typing import Any

from launchcfg.model.kernel import Kernel


def most_demanding(builds: Sequence[Kernel], name: str, line: str) -> Kernel:
    """The worst of each figure, so that a launch is legal whichever build the arguments pick."""

    def worst(field: str, pick: Callable[[list[int]], int]) -> Any:
        figures = [getattr(build, field) for build in builds]
        return None if None in figures else pick(figures)

    bounds = [build.max_threads for build in builds if build.max_threads]
    return Kernel(
        name=name,
        target=builds[0].target,
        features=builds[0].features,
        registers=worst("registers", max),
        allocated_registers=max(build.allocated_registers or 0 for build in builds) or None,
        scalar_registers=worst("scalar_registers", max),
        shared_bytes=worst("shared_bytes", max),
        scratch_bytes=worst("scratch_bytes", max),
        barriers=worst("barriers", max),
        wave_size=builds[0].wave_size,
        wgp_mode=builds[0].wgp_mode,
        max_threads=min(bounds, default=None),
        notes=(f"sized to suit all {len(builds)} of its builds; for one, pass {line}",),
        cooperative=any(build.cooperative for build in builds),
    )
