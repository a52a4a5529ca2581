"""What each vendor's rules hand to the calculator."""

from typing import NamedTuple

from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Resource


class Limits(NamedTuple):
    blocks: dict[Resource, int]
    """The blocks per unit that each resource allows."""
    unknown: tuple[Resource, ...]
    refusal: str | None = None
    """Why a resource allows no block at all."""

    def refused(self, resource: Resource, refusal: str) -> "Limits":
        return Limits({**self.blocks, resource: 0}, self.unknown, refusal)


def allocated_registers(kernel: Kernel) -> int | None:
    """Return the registers per thread that the hardware sets aside, before any rounding."""
    if kernel.allocated_registers is None:
        return kernel.registers
    return max(kernel.allocated_registers, kernel.registers or 0)


def unknown_resources(registers: int | None, kernel: Kernel) -> tuple[Resource, ...]:
    """List which of the two resources that limit on every device have no figure."""
    unknown: tuple[Resource, ...] = ("registers",) if registers is None else ()
    return (*unknown, "shared") if kernel.shared_bytes is None else unknown


def too_many_barriers(barriers: int, max_barriers: int) -> str:
    return f"{barriers} barriers are more than the limit of {max_barriers} a block"


def too_many_registers(registers: int, max_registers: int) -> str:
    return (
        f"{registers} registers a thread are more than the limit of {max_registers}: rebuild the "
        "kernel for this device, or name another"
    )


def block_outgrows_registers(threads: int, registers: int, fitting_threads: int) -> str:
    return (
        f"{threads} threads of {registers} registers each do not fit in the register file: "
        f"the limit is {fitting_threads} threads, so use a smaller block or fewer registers"
    )
