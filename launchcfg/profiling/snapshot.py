"""One launch's code, parameters and memory. Contents are files, named by their digest."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Code:
    """A kernel's module."""

    file: str
    format: Literal["binary", "source", "spirv"]
    options: str
    """What OpenCL was told to build it with."""
    folder: str
    """The program's working folder, where relative paths in the options begin."""


@dataclass(frozen=True, kw_only=True)
class SavedArgument:
    """One of: a value, an OpenCL buffer, or an OpenCL `local` size."""

    value: str | None = None
    """In hex."""
    address: int | None = None
    """That of a region, or 0 for a null buffer."""
    offset: int = 0
    shared_bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class Region:
    """An allocation or a variable that the launch could reach."""

    address: int
    """For OpenCL, the buffer's handle."""
    size_bytes: int
    before: str
    after: str
    variable: str | None = None
    holds_pointers: bool = False

    @property
    def is_changed(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    arguments: tuple[SavedArgument, ...]
    regions: tuple[Region, ...]


@dataclass(frozen=True, kw_only=True)
class Recording:
    """All that it takes to replay one item of a profile."""

    launch: int
    """Its place in the profile's `launches`."""
    code: Code
    snapshots: tuple[Snapshot, ...]
    """The first is timed. The others are further checks."""

    def files(self) -> dict[str, int | None]:
        """The files that it needs, with their sizes where those are known."""
        regions = [region for snapshot in self.snapshots for region in snapshot.regions]
        sizes = {name: each.size_bytes for each in regions for name in (each.before, each.after)}
        return {self.code.file: None, **sizes}
