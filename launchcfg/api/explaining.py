"""`explain`."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from launchcfg.api.device_lookup import DeviceLike
from launchcfg.api.resolving import resolve_with_reason
from launchcfg.api.suggestion import Sizes
from launchcfg.model.explanation import Candidate, Explanation
from launchcfg.model.integers import extents, is_sequence
from launchcfg.residency.advice import ways_to_raise
from launchcfg.sizing.options import Options, SharedSize
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.ranking import deciding_term


def explain(
    kernel: Any,
    n: SupportsIndex | Sequence[SupportsIndex],
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: int | Sequence[int] = 1,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    tuned: bool | None = None,
) -> Explanation:
    """The choice that `suggest` makes for the same arguments, with its reasons."""
    options = Options.checked(
        shared=shared,
        per_thread=per_thread,
        threads=threads,
        max_threads=max_threads,
        power_of_two=power_of_two,
        exact=exact,
        grid_stride=grid_stride,
        cooperative=cooperative,
    )
    sizes = extents(n, "n")
    build, target, device_reason = resolve_with_reason(kernel, device)
    plan = Plan(build, target, options)
    candidates = plan.ranked(n)
    chosen = candidates[0]
    occupancy = chosen.occupancy
    return Explanation(
        launch=chosen.launch,
        n=sizes if is_sequence(n) else sizes[0],
        kernel=build,
        device=target,
        device_reason=device_reason,
        basis="predicted",
        decided_by=_decided_by(plan, candidates),
        occupancy=occupancy,
        candidates=tuple(candidates),
        advice=tuple(ways_to_raise(build, target, occupancy.threads, occupancy.shared_bytes)),
        warnings=(*plan.warnings(n), *build.notes),
    )


def _decided_by(plan: Plan, candidates: list[Candidate]) -> str:
    if len(candidates) > 1:
        return deciding_term([each.estimate for each in candidates])
    if plan.kernel.required_threads is not None:
        return "the kernel requires this block"
    return "the limits and options leave no other block"
