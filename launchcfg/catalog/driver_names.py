"""What drivers, frameworks and system tools put around a GPU's name."""

import re
from typing import NamedTuple

# `nvidia-smi -L`, deviceQuery, Jetson's driver, lspci and Mesa. None of it tells products apart.
_WRAPPING = (
    r"""^(?:gpu|device) ?\d+ ?: |^mesa |^grid |["']"""
    r"|\((?:uuid: |nvgpu|rev |radv |radeonsi)[^()]*\)|/pcie/sse2"
)
_LSPCI = r"corporation [^\[]*\[([^\]]+)\]"
_TARGET = r"[(\[](gfx[0-9a-z]+(?::[a-z]+[+-])*)[)\]]"
_PCI_ID = r"\[(0x[0-9a-f]{4})\]"
# `3g.20gb`, `1g.10gb+me`, or `1c.3g.20gb` for one compute slice of the three.
_MIG = r"[ (]+(?:mig[ -])?((?:(\d)c\.)?(\d)g\.\d+gb(?:[+-][a-z.]+)?)\)?$"
# Virtual GPUs: `-24Q` shares the whole GPU in time, and `-3-20C` is a MIG slice.
_VIRTUAL_MIG = r"-((\d)-\d+c(?:me)?)$"
_VIRTUAL = r"(?<=\w)-\d{1,3}[abcq]$"


class MigSlice(NamedTuple):
    profile: str
    compute_slices: int


class DriverName(NamedTuple):
    products: tuple[str, ...]
    """Names to look for in the tables, the most exact first."""
    target: str | None
    """With its settings, where the name says: `gfx942:sramecc+:xnack-`."""
    mig: MigSlice | None


def parse_driver_name(spec: str) -> DriverName:
    name = re.sub(_WRAPPING, "", " ".join(spec.lower().split())).strip()
    if bracketed := re.search(_LSPCI, name):
        name = bracketed[1]
    name, target = _without(_TARGET, name)
    name, pci_id = _without(_PCI_ID, name)
    name, mig = _without(_MIG, name)
    name, virtual_mig = _without(_VIRTUAL_MIG, name)
    name, virtual = _without(_VIRTUAL, name)

    products = [pci_id[1]] if pci_id else []
    products += [f"{name} vgpu", name] if virtual or virtual_mig else [name]
    piece = None
    if mig:
        piece = MigSlice(mig[1], int(mig[2] or mig[3]))
    elif virtual_mig:
        piece = MigSlice(virtual_mig[1].upper(), int(virtual_mig[2]))
    return DriverName(tuple(products), target[1] if target else None, piece)


def _without(pattern: str, name: str) -> tuple[str, re.Match[str] | None]:
    found = re.search(pattern, name)
    return (f"{name[: found.start()]}{name[found.end() :]}".strip() if found else name), found
