"""A job's code and allocations on the device, and its launches as the runtime takes them."""

import struct
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from launchcfg.arguments.launch_arguments import POINTER_BYTES, Argument, Pointer, Struct
from launchcfg.arguments.values import FileArray
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.cache_sizes import CacheBounds
from launchcfg.runtimes.packed_arguments import address_of
from launchcfg.runtimes.protocol import Buffer, Call, Session, SharedMemory
from launchcfg.worker.guarded_buffer import GuardedBuffer, allocation_bytes
from launchcfg.worker.messages import LaunchSpec

Buffers = dict[str, GuardedBuffer]
"""Those of one launch, by their allocations' names."""

_ASSUMED_CACHE = CacheBounds(1 << 25, 1 << 25)


class JobMemory:
    def __init__(self, session: Session, device: Device, handle: tuple[str, int] | None) -> None:
        """`handle` is the kind and address of a loaded function, to launch for every kernel."""
        self.cache = session.cache if session.cache.most_bytes else _ASSUMED_CACHE
        self.room_bytes = 0
        """What is left for copies that only speed up or sharpen the timing."""
        self._session = session
        self._device = device
        self._handle = handle
        self._functions: dict[object, Any] = {}
        self._buffers: Buffers = {}
        self._placed: dict[str, tuple[int, int]] = {}
        self._variables: dict[tuple[object, str], GuardedBuffer] = {}

    def forget_code(self) -> None:
        """The next launch loads its module afresh, so that every variable has its initial value."""
        self._functions = {}
        while self._variables:
            self._variables.popitem()[1].release()

    def make_room(self, specs: Sequence[LaunchSpec], other_bytes: int) -> bool:
        """Keep the buffers that serve these launches, and replace the rest. Say if any moved."""
        capacities: dict[str, int] = {}
        placed: dict[str, tuple[int, int]] = {}
        for spec in specs:
            for name, allocation in spec.arguments.allocations.items():
                if allocation.symbol is None:
                    size_bytes = allocation.contents.size_bytes
                    capacities[name] = max(capacities.get(name, 0), size_bytes)
                    if allocation.address is not None:
                        placed[name] = allocation.address, size_bytes
        room_bytes = self._room_after(capacities, other_bytes)
        unfit = [
            name
            for name, buffer in self._buffers.items()
            if buffer.capacity_bytes != capacities.get(name) or placed != self._placed
        ]
        for name in unfit:
            self._buffers.pop(name).release()
        if placed != self._placed:
            self._placed = {}
            for name, memory in zip(placed, self._session.place([*placed.values()]), strict=True):
                self._buffers[name] = GuardedBuffer(self._session, name, memory.size_bytes, memory)
            self._placed = placed
        for name in [name for name in capacities if name not in self._buffers]:
            self._buffers[name] = GuardedBuffer(self._session, name, capacities[name])
        spares = (buffer.stride_bytes for buffer in self._buffers.values() if buffer.has_spare)
        self.room_bytes = room_bytes - sum(spares)
        return bool(unfit)

    def holding(self, spec: LaunchSpec) -> Buffers:
        """The launch's buffers, each with its contents, which a launch may have changed since."""
        buffers = self._buffers_of(spec)
        for name, allocation in spec.arguments.allocations.items():
            addresses = {
                offset: address_of(buffers[pointer.allocation].start()) + pointer.offset_bytes
                for offset, pointer in allocation.pointers
            }
            buffers[name].hold(allocation, addresses)
        return buffers

    def keep_spares(self, buffers: Collection[GuardedBuffer]) -> None:
        for buffer in buffers:
            # A CPU device's memory is the host's, where the file's cache is such a copy already.
            is_cached = self._device.is_cpu and isinstance(buffer.contents, FileArray)
            is_served = buffer.has_spare or buffer.restores_on_device or is_cached
            if not is_served and buffer.stride_bytes <= self.room_bytes:
                buffer.add_spare()
                self.room_bytes -= buffer.stride_bytes

    def call(self, spec: LaunchSpec, replicas: Mapping[str, Buffer]) -> Call:
        """Its buffers must hold its contents. `replicas` stand in for some of them."""
        buffers = self._buffers_of(spec)

        def pointed_to(pointer: Pointer) -> Buffer:
            whole = replicas.get(pointer.allocation) or buffers[pointer.allocation].data
            return whole.part(pointer.offset_bytes, whole.size_bytes - pointer.offset_bytes)

        def resolved(argument: Argument) -> Buffer | SharedMemory | bytes:
            if isinstance(argument, Pointer):
                return pointed_to(argument)
            if not isinstance(argument, Struct):
                return argument
            data = bytearray(argument.data)
            for offset, pointer in argument.pointers:
                address = address_of(pointed_to(pointer))
                data[offset : offset + POINTER_BYTES] = struct.pack("<Q", address)
            return bytes(data)

        return Call(
            function=self.function(spec.kernel),
            threads=spec.threads,
            blocks=spec.blocks,
            arguments=tuple(map(resolved, spec.arguments.parameters)),
            dimensions=spec.dimensions,
            shared_bytes=spec.shared_bytes,
            cooperative=spec.cooperative,
            driver_chooses_block=spec.driver_chooses_block,
        )

    def function(self, kernel: Kernel) -> Any:
        key = self._code_key(kernel)
        if key not in self._functions:
            if self._handle is None:
                assert kernel.image is not None
                self._functions[key] = self._session.load(kernel, kernel.image)
            else:
                self._functions[key] = self._session.adopt(*self._handle)
        return self._functions[key]

    def _code_key(self, kernel: Kernel) -> object:
        digest = kernel.image and kernel.image.digest
        return self._handle or (digest, kernel.name, kernel.carveout_percent)

    def _buffers_of(self, spec: LaunchSpec) -> Buffers:
        return {
            name: self._variable(spec.kernel, name, allocation.symbol)
            if allocation.symbol
            else self._buffers[name]
            for name, allocation in spec.arguments.allocations.items()
        }

    def _variable(self, kernel: Kernel, name: str, symbol: str) -> GuardedBuffer:
        # Each build has a module of its own, and so its own variables.
        key = self._code_key(kernel), symbol
        if key not in self._variables:
            memory = self._session.variable(self.function(kernel), symbol)
            self._variables[key] = GuardedBuffer(self._session, name, memory.size_bytes, memory)
        return self._variables[key]

    def _room_after(self, capacities: Mapping[str, int], other_bytes: int) -> int:
        session, device_name = self._session, self._device.name
        wanted = sum(map(allocation_bytes, capacities.values())) + other_bytes
        if wanted > session.free_bytes:
            raise InputError(
                f"the buffers take {wanted:,} bytes with their guard zones, and {device_name} has "
                f"{session.free_bytes:,} free: use a smaller n"
            )
        for name, capacity_bytes in capacities.items():
            if allocation_bytes(capacity_bytes) > session.max_buffer_bytes:
                raise InputError(
                    f"{name} takes {allocation_bytes(capacity_bytes):,} bytes with its guard "
                    f"zones, and the limit for one buffer on {device_name} is "
                    f"{session.max_buffer_bytes:,}: use a smaller n"
                )
        # Some is kept back for replicas, graphs and the driver's rounding.
        return session.free_bytes - wanted - 4 * self.cache.most_bytes


def is_movable(spec: LaunchSpec, buffer: GuardedBuffer) -> bool:
    """Whether a launch could be given a replica elsewhere in the buffer's place."""
    allocation, others = buffer.allocation, spec.arguments.allocations.values()
    is_pointed_to = any(to.allocation == buffer.name for each in others for _, to in each.pointers)
    return not (buffer.is_fixed or is_pointed_to or allocation.before or allocation.after)
