"""`explain`."""

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

from launchcfg.api.environment import wants_tuned
from launchcfg.api.suggestion import Sizes
from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.loading.resolving import plan_for, resolve_with_reason
from launchcfg.model.explanation import Candidate, Explanation
from launchcfg.model.integers import extents, format_extents, is_sequence
from launchcfg.model.launch import Launch
from launchcfg.model.vendor_words import words_of
from launchcfg.residency.advice import ways_to_raise
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.sizing.cost_breakdown import deciding_term
from launchcfg.sizing.options import Options, PerBlock, PerThread, ScalarValues, SharedSize
from launchcfg.sizing.plan import Plan
from launchcfg.traits.blocks.wording import findings


def explain(
    kernel: Any,
    n: SupportsIndex | Sequence[SupportsIndex],
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: PerThread = 1,
    per_block: PerBlock | None = None,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    scalars: ScalarValues | None = None,
    strict: bool = False,
    tuned: bool | None = None,
) -> Explanation:
    """The choice that `suggest` makes for the same arguments, with its reasons."""
    options = Options.checked(
        shared=shared,
        per_thread=per_thread,
        per_block=per_block,
        threads=threads,
        max_threads=max_threads,
        power_of_two=power_of_two,
        exact=exact,
        grid_stride=grid_stride,
        cooperative=cooperative,
        scalars=scalars,
        strict=strict,
    )
    sizes = extents(n, "n")
    build, target, device_reason = resolve_with_reason(kernel, device)
    plan = plan_for(build, target, options)
    candidates = plan.ranked(n)
    launch, occupancy = candidates[0].launch, candidates[0].occupancy
    decided_by = _decided_by(plan, candidates)
    measured = _stored_winner(plan, n) if wants_tuned(tuned) else None
    if measured is not None:
        launch, decided_by = measured
        count = math.prod(extents(launch.threads, "threads"))
        occupancy = compute_occupancy(build, target, count, launch.shared_bytes)
    return Explanation(
        launch=launch,
        n=sizes if is_sequence(n) else sizes[0],
        kernel=build,
        device=target,
        device_reason=device_reason,
        basis="predicted" if measured is None else "measured",
        decided_by=decided_by,
        occupancy=occupancy,
        candidates=tuple(candidates),
        advice=tuple(ways_to_raise(build, target, occupancy.threads, occupancy.shared_bytes)),
        warnings=tuple(dict.fromkeys((*plan.warnings(n, launch), *build.notes))),
        findings=findings(plan.constraints),
    )


def _stored_winner(plan: Plan, n: Any) -> tuple[Launch[Any], str] | None:
    from launchcfg.store.results import StoredResults

    found = StoredResults(plan).winner(n)
    if found is None:
        return None
    launch, entry = found
    return launch, (
        f"it won with {entry.median_us:.4g} us at n = {format_extents(entry.n)}, "
        f"stored at {entry.measured_at}"
    )


def _decided_by(plan: Plan, candidates: list[Candidate]) -> str:
    if len(candidates) > 1:
        return words_of(plan.device).reword(deciding_term([each.estimate for each in candidates]))
    if plan.kernel.required_threads is not None:
        return "the kernel requires this block"
    if plan.constraints.rules and plan.options.threads is None:
        return "the kernel's code, the limits and the options leave no other block"
    return "the limits and options leave no other block"
