"""The calling thread's current GPU, if the program has started its driver. Never starts one."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from launchcfg.model.device import Device

if TYPE_CHECKING:
    from launchcfg.runtimes.started_drivers import StartedDriver

Place = tuple[int | None, ...]
"""The calling thread's device ordinal under each loaded driver."""

_CUDA_LIBRARIES = ("libcuda", "nvcuda")
_HIP_LIBRARY = "libamdhip64"
_HSA_LIBRARY = "libhsa-runtime64"

_drivers: dict[str, "StartedDriver"] = {}
_lost_to_fork: set[str] = set()

_libraries_changed: Any = True
_fixed_place: Place | None = None


def current_place() -> Place:
    """A value that changes whenever `current_device` may: cheap enough for every `suggest`."""
    global _fixed_place
    if _libraries_changed:
        _find_drivers()
    if _fixed_place is not None:
        return _fixed_place
    drivers = _drivers
    place = tuple([driver.current_ordinal() for driver in drivers.values()])
    # With no driver, or one GPU that is in use, there is nothing left to ask.
    if None not in place and all(
        driver.is_started() and driver.device_count == 1 for driver in drivers.values()
    ):
        _fixed_place = place
        if _drivers is not drivers:
            _fixed_place = None
    return place


def current_device(vendors: Collection[str | None] = ()) -> Device | None:
    """The current GPU, of one of these vendors if any are named. CUDA's comes before HIP's."""
    current_place()
    drivers, fixed = _drivers, _fixed_place
    for driver in drivers.values():
        if not vendors or driver.vendor in vendors:
            ordinal = 0 if fixed else driver.current_ordinal()
            if ordinal is not None:
                return driver.device(ordinal)
    return None


def loaded_driver(runtime: str) -> "StartedDriver | None":
    """The `cuda` or `hip` driver, started or not, if it is loaded and this process may use it."""
    if _libraries_changed:
        _find_drivers()
    return _drivers.get(runtime)


def started_driver(runtime: str) -> "StartedDriver | None":
    """Likewise, but only if the program has started it."""
    driver = loaded_driver(runtime)
    return driver if driver is not None and driver.is_started() else None


def lost_to_fork(runtime: str) -> bool:
    """Whether a parent process had started that driver, which leaves it unusable here."""
    return runtime in _lost_to_fork


def _find_drivers() -> None:
    global _drivers, _fixed_place, _libraries_changed
    from launchcfg.runtimes.loaded_libraries import find_loaded

    found, changed = find_loaded((*_CUDA_LIBRARIES, _HIP_LIBRARY, _HSA_LIBRARY))
    if found:
        from launchcfg.runtimes.started_drivers import StartedCuda, StartedHip

        cuda = next((found[stem] for stem in _CUDA_LIBRARIES if stem in found), None)
        drivers: dict[str, Any] = {}
        if hasattr(cuda, "cuCtxGetDevice") and not lost_to_fork("cuda"):
            drivers["cuda"] = _drivers.get("cuda") or StartedCuda(cuda)
        if _HIP_LIBRARY in found and not lost_to_fork("hip"):
            drivers["hip"] = _drivers.get("hip") or StartedHip(found[_HIP_LIBRARY])
            drivers["hip"].hsa = found.get(_HSA_LIBRARY)
        # Replaced whole, and before the signal is reset, since other threads read with no lock.
        _drivers = drivers
        _fixed_place = None
    _libraries_changed = changed


def _note_started_drivers() -> None:
    for driver in _drivers.values():
        driver.is_started()


def _forget_started_drivers() -> None:
    """A started driver's threads and locks do not survive a fork, so the child never calls it."""
    global _drivers, _fixed_place
    _lost_to_fork.update(name for name, each in _drivers.items() if each.device_count is not None)
    _drivers = {name: each for name, each in _drivers.items() if not lost_to_fork(name)}
    _fixed_place = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_note_started_drivers, after_in_child=_forget_started_drivers)
