"""The answer: a block and a grid."""

from typing import Any, Generic, NoReturn, Self, TypeVar, cast

from launchcfg.model.device import Device

Extent = TypeVar("Extent", bound=int | tuple[int, ...], covariant=True)


class Launch(tuple[Extent, Extent], Generic[Extent]):
    """The pair `threads, blocks`: ints for an int n, tuples with x first for a tuple.

    It is a tuple so that unpacking costs nothing on a launch path, and it compares as that pair.
    """

    shared_bytes: int
    """Dynamic shared memory to pass at the launch."""
    needs_shared_opt_in: bool
    """On NVIDIA, the kernel's dynamic shared memory limit must be raised before the launch."""
    device: Device

    def __new__(
        cls,
        threads: Extent,
        blocks: Extent,
        shared_bytes: int,
        needs_shared_opt_in: bool,
        device: Device,
    ) -> Self:
        launch = tuple.__new__(cls, (threads, blocks))
        details = launch.__dict__
        details["shared_bytes"] = shared_bytes
        details["needs_shared_opt_in"] = needs_shared_opt_in
        details["device"] = device
        return launch

    @property
    def threads(self) -> Extent:
        """Threads per block."""
        return self[0]

    @property
    def blocks(self) -> Extent:
        """Blocks in the grid. With a 0 here there is nothing to do: skip the launch."""
        return self[1]

    @property
    def global_size(self) -> Extent:
        """Threads in the whole grid, as OpenCL takes it."""
        threads: Any = self[0]
        blocks: Any = self[1]
        if isinstance(threads, int):
            return cast(Extent, threads * blocks)
        return cast(Extent, tuple(t * b for t, b in zip(threads, blocks, strict=True)))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a Launch is frozen: cannot set {name}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a Launch is frozen: cannot delete {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Launch, (*self, self.shared_bytes, self.needs_shared_opt_in, self.device)

    def __repr__(self) -> str:
        shared = f", shared_bytes={self.shared_bytes}" if self.shared_bytes else ""
        return f"Launch(threads={self[0]}, blocks={self[1]}{shared}, device={self.device.name!r})"
