"""What has been worked out about a kernel, kept apart from its facts."""

from typing import Any, TypeVar

from launchcfg.model.cached_attribute import cached_attribute

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class KernelCaches:
    """Higher packages own the values, so they have no types here."""

    __slots__ = ("builds", "calls", "code", "launches")

    def __init__(self) -> None:
        self.code: dict[str, Any] = {}
        """What each analysis found in the machine code, by the analysis's name."""
        self.builds: dict[Any, Any] = {}
        """The `Kernel` that each `Device` runs."""
        self.launches: dict[Any, Any] = {}
        """A `LaunchCache` for each device and set of options."""
        self.calls: dict[Any, Any] = {}
        """A `CallCacheEntry` for each set of arguments to `suggest`, as they were given."""


class HasCaches:
    """The caches are no field, so they play no part in equality, and a copy starts with none."""

    @cached_attribute
    def _caches(self) -> KernelCaches:
        return KernelCaches()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_caches"}


def keep(cache: dict[_Key, _Value], key: _Key, value: _Value, limit: int) -> _Value:
    """Add to a bounded cache. A full one is emptied: tracking age would slow every look-up."""
    if len(cache) >= limit:
        cache.clear()
    cache[key] = value
    return value
