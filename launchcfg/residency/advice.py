"""What would raise occupancy, each as the smallest change that does."""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy, Resource
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.residency.limits import allocated_registers

_NOUNS: dict[Resource, str] = {
    "registers": "register{s}",
    "scalar_registers": "scalar register{s}",
    "shared": "byte{s} of shared memory",
    "barriers": "barrier{s}",
}
# Past any device, so that a search over a mistyped figure stays short.
_LARGEST_AMOUNT = 2**31 - 1


class _Needs(NamedTuple):
    kernel: Kernel
    dynamic_bytes: int

    def amount(self, resource: Resource) -> int:
        if resource == "shared":
            return (self.kernel.shared_bytes or 0) + self.dynamic_bytes
        if resource == "registers":
            return allocated_registers(self.kernel) or 0
        return getattr(self.kernel, resource) or 0

    def cut_to(self, resource: Resource, amount: int) -> "_Needs":
        kernel = self.kernel
        if resource == "shared":
            return _Needs(replace(kernel, shared_bytes=0), amount)
        if resource == "registers":
            kernel = replace(kernel, registers=amount, allocated_registers=None)
        elif resource == "scalar_registers":
            kernel = replace(kernel, scalar_registers=amount)
        else:
            kernel = replace(kernel, barriers=amount)
        return _Needs(kernel, self.dynamic_bytes)

    def occupancy(self, device: Device, threads: int) -> Occupancy:
        return compute_occupancy(self.kernel, device, threads, self.dynamic_bytes)


def ways_to_raise(kernel: Kernel, device: Device, threads: int, shared_bytes: int) -> list[str]:
    """List changes like "8 fewer registers: 50% to 62%". Higher occupancy is not always faster."""
    needs = _Needs(kernel, shared_bytes)
    now = needs.occupancy(device, threads)
    if now.fraction == 1:
        return []
    return [way for way in (_use_less(needs, now), _resize(needs, now)) if way]


def _use_less(needs: _Needs, now: Occupancy) -> str | None:
    """Make room for one more block, which takes a cut in every resource that limits."""
    if not all(resource in _NOUNS for resource in now.limiters):
        return None
    cuts = []
    for resource in now.limiters:
        enough = _most_for_another_block(needs, resource, now)
        if enough is None:
            return None
        cut = needs.amount(resource) - enough
        cuts.append(f"{cut} fewer {_NOUNS[resource].format(s='' if cut == 1 else 's')}")
        if resource == "registers" and needs.amount(resource) > (needs.kernel.registers or 0) > 0:
            cuts[-1] += f" ({needs.amount(resource)} allocated, {needs.kernel.registers} used)"
        needs = needs.cut_to(resource, enough)
    return _phrase(" and ".join(cuts), now, needs.occupancy(now.device, now.threads))


def _most_for_another_block(needs: _Needs, resource: Resource, now: Occupancy) -> int | None:
    def still_limits(amount: int) -> bool:
        limits = needs.cut_to(resource, amount).occupancy(now.device, now.threads).limits
        return resource in limits and limits[resource] <= now.blocks

    amounts = range(min(needs.amount(resource), _LARGEST_AMOUNT))
    first_limiting = bisect_left(amounts, True, key=still_limits)
    return first_limiting - 1 if first_limiting else None


def _resize(needs: _Needs, now: Occupancy) -> str | None:
    """Name the nearest block of the highest occupancy."""
    # Dynamic shared memory may grow with the block, so a larger one cannot be promised anything.
    largest = now.device.architecture.max_threads
    if needs.dynamic_bytes:
        largest = min(largest, now.threads)
    sizes = range(now.wave_size, largest + 1, now.wave_size)
    best = max(
        (needs.occupancy(now.device, threads) for threads in sizes),
        key=lambda each: (each.fraction, -abs(each.threads - now.threads)),
        default=now,
    )
    if best.fraction <= now.fraction:
        return None
    return _phrase(f"blocks of {best.threads} threads", now, best)


def _phrase(change: str, before: Occupancy, after: Occupancy) -> str:
    digits = 1 if f"{before.fraction:.0%}" == f"{after.fraction:.0%}" else 0
    return f"{change}: {before.fraction:.{digits}%} to {after.fraction:.{digits}%}"
