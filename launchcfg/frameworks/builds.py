"""One Kernel for a function that a framework has compiled for several argument types."""

from collections.abc import Callable, Sequence
from typing import Any

from launchcfg.frameworks.origin import Adapted
from launchcfg.model.kernel import Kernel


def one_for_all(adapted: Sequence[Adapted], name: str, single_build: str = "") -> Adapted:
    """The worst of each figure, so that a launch is legal whichever build the arguments pick.

    `single_build` is the code that gives one of them.
    """
    if len(adapted) == 1:
        return adapted[0]
    builds = [build for build, _ in adapted]
    advice = f" For one of them, pass {single_build}." if single_build else ""

    def worst(field: str, pick: Callable[[list[int]], int]) -> Any:
        figures = [getattr(build, field) for build in builds]
        return None if None in figures else pick(figures)

    bounds = [build.max_threads for build in builds if build.max_threads]
    kernel = Kernel(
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
        notes=(f"It is sized to suit all {len(builds)} of its builds.{advice}",),
        cooperative=any(build.cooperative for build in builds),
    )
    return kernel, adapted[0][1]
