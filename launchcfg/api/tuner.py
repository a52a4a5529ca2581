"""`Tuner`: tuning on a program's own launches."""

import threading
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from launchcfg.api.environment import wants_tuned
from launchcfg.api.launch_cache import MAX_LAUNCHES, LaunchCache, plain_n
from launchcfg.api.suggestion import Sizes
from launchcfg.frameworks.adapting import is_from_framework
from launchcfg.frameworks.streams import current_stream
from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.loading.resolving import as_kernel, plan_for, resolve
from launchcfg.model.caches import keep
from launchcfg.model.errors import DeviceUnavailableError, LaunchcfgWarning
from launchcfg.model.integers import extents
from launchcfg.model.launch import Launch
from launchcfg.online.size_range import RangeTuning, size_class
from launchcfg.runtimes.current import started_driver
from launchcfg.runtimes.launch_timers import OpenClTimer, StreamTimer, is_capturing, stream_address
from launchcfg.runtimes.started_drivers import StartedDriver
from launchcfg.sizing.options import Options, PerBlock, PerThread, ScalarValues, SharedSize
from launchcfg.store import results

TIMINGS_VERSION = 1

MAX_RANGES = 256
"""Past this many ranges of n, a new one gets the plain suggestion."""

_MAX_FAILED_TIMINGS = 8
_RUNTIME_OF_VENDOR = {"nvidia": "cuda", "amd": "hip"}


@dataclass
class _Turn:
    tuning: RangeTuning
    candidate: int
    n: Any
    launch: Launch[Any]
    timer: StreamTimer | OpenClTimer | None = None


class Tuner:
    """Finds a kernel's best block size from the program's own launches, and adds none.

        with tuner.launch(n, stream=stream) as (threads, blocks):
            kernel((blocks,), (threads,), args)

    The first launches, at most 100 for each range of n, try a few sizes, so the kernel must be
    right at all that `suggest` could give. The options are those of `suggest`. With `tuned`, a
    stored winner is used at once; with `remember`, each winner is stored as it settles.
    """

    def __init__(
        self,
        kernel: Any,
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
        remember: bool = False,
    ) -> None:
        self._options = Options.checked(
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
        # A framework may compile only later. Anything else can be read, or refused, now.
        if not is_from_framework(kernel) and not hasattr(kernel, "__launchcfg_kernel__"):
            kernel, _ = as_kernel(kernel)
        self._kernel, self._device = kernel, device
        self._tuned, self._remember = wants_tuned(tuned), remember
        self._suggestions: LaunchCache | None = None
        self._stored: results.StoredResults | None = None
        self._runtime = ""
        self._ranges: dict[tuple[bool, tuple[int, ...]], RangeTuning] = {}
        self._settled: dict[Any, AbstractContextManager[Launch[Any]]] = {}
        self._awaited: deque[_Turn] = deque()
        self._skipped: str | None = None
        self._failed_timings = 0
        self._has_abandoned_a_range = False
        self._lock = threading.RLock()
        self._open = threading.local()

    def launch(self, n: Any, *, stream: Any = None) -> AbstractContextManager[Launch[Any]]:
        """Give the size for one launch, which the `with` block must make, and nothing else.

        stream: where a CUDA or HIP launch goes; by default the current stream of PyTorch, CuPy or
        Warp, else the default stream. On OpenCL, pass the launch's event to `record` instead.
        """
        if type(n) is not int:
            n = plain_n(n)
        return self._settled.get(n) or self._trial(n, stream)

    def record(self, event: Any) -> None:
        """On OpenCL, hand over the launch's event, inside the `with` block."""
        turn = getattr(self._open, "turn", None)
        if self._runtime == "opencl":
            timer = OpenClTimer(event)
            if turn is not None:
                turn.timer = timer

    def best(self, n: Any) -> Launch[Any] | None:
        """The launch that it has settled on for this n, or `None` while it is still trying."""
        n = plain_n(n)
        with self._lock:
            self._collect()
            return self._winner(n)

    def timings(self) -> dict[str, Any]:
        """What has been measured so far, ready for `json.dumps`."""
        with self._lock:
            self._collect()
            plan = self._suggestions and self._suggestions.plan
            return {
                "version": TIMINGS_VERSION,
                "kernel": plan and plan.kernel.name,
                "device": plan and plan.device.name,
                "skipped": self._skipped,
                "ranges": [tuning.summary() for tuning in self._ranges.values()],
            }

    def remember(self) -> int:
        """Store the winners so far, for `suggest(..., tuned=True)`, and count them."""
        with self._lock:
            self._collect()
            return sum(map(self._store, list(self._ranges.values())))

    def _prepared(self) -> LaunchCache:
        # Not when it is made, which may be at import, before the program has chosen a GPU.
        if self._suggestions is None:
            plan = plan_for(*resolve(self._kernel, self._device), self._options)
            device = plan.device
            self._runtime = device.runtime or _RUNTIME_OF_VENDOR.get(device.vendor, "opencl")
            if self._runtime != "opencl" and started_driver(self._runtime) is None:
                raise DeviceUnavailableError(
                    f"a Tuner times real launches on {device.name}, and this program has not "
                    f"started {self._runtime.upper()}: with no GPU, use `suggest`"
                )
            self._stored = results.StoredResults(plan) if self._tuned else None
            self._suggestions = LaunchCache(plan, tuned=False)
        return self._suggestions

    def _winner(self, n: Any) -> Launch[Any] | None:
        suggestions = self._prepared()
        if measured := self._stored and self._stored.winner(n):
            return measured[0]
        tuning = self._ranges.get(_range_of(n))
        if tuning is None or tuning.elimination.winner is None:
            return None
        return tuning.launch_for(tuning.elimination.winner, n) or suggestions.answer(n)[0]

    @contextmanager
    def _trial(self, n: Any, stream: Any) -> Iterator[Launch[Any]]:
        with self._lock:
            launch, turn = self._begin(n, stream)
        outer = getattr(self._open, "turn", None)
        self._open.turn = turn
        completed = False
        try:
            yield launch
            completed = True
        finally:
            self._open.turn = outer
            if turn is not None:
                self._end(turn, completed)

    def _begin(self, n: Any, stream: Any) -> tuple[Launch[Any], _Turn | None]:
        suggestions = self._prepared()
        suggested, messages = suggestions.answer(n)
        for message in messages:
            warnings.warn(message, LaunchcfgWarning, stacklevel=4)
        driver = started_driver(self._runtime)
        address = 0 if driver is None else self._address_of(stream)
        capturing = driver is not None and is_capturing(driver, address)
        if not capturing:
            self._collect()
        tuning = self._ranges.get(_range_of(n))
        final = self._winner(n) or (suggested if tuning and tuning.is_abandoned else None)
        if final is not None:
            settled: AbstractContextManager[Launch[Any]] = nullcontext(final)
            keep(self._settled, n, settled, MAX_LAUNCHES)
            return final, None
        if tuning is None:
            if 0 not in extents(n, "n") and len(self._ranges) < MAX_RANGES:
                self._ranges[_range_of(n)] = RangeTuning(suggestions.plan, n, suggested)
                if not self._skipped and (skipped := suggestions.plan.skipped(n)):
                    self._skipped = skipped
                    warnings.warn(skipped, LaunchcfgWarning, stacklevel=4)
            # The first launch may compile and load, so it is not timed.
            return suggested, None
        can_time = (driver is not None or self._runtime == "opencl") and not capturing
        if can_time and self._failed_timings < _MAX_FAILED_TIMINGS:
            candidate = tuning.elimination.take_turn(lambda each: bool(tuning.launch_for(each, n)))
            if candidate is not None:
                turn = _Turn(tuning, candidate, n, tuning.launch_for(candidate, n) or suggested)
                if driver is not None:
                    turn.timer = _started_timer(driver, address)
                return turn.launch, turn
        return tuning.launch_for(tuning.leader(), n) or suggested, None

    def _address_of(self, stream: Any) -> int:
        if stream is None:
            return current_stream(self._kernel, self._runtime)
        return stream_address(stream)

    def _end(self, turn: _Turn, completed: bool) -> None:
        timer = turn.timer
        is_timed = completed and (timer.stop() if isinstance(timer, StreamTimer) else bool(timer))
        with self._lock:
            if is_timed:
                self._awaited.append(turn)
            elif completed:
                self._report(turn, 0)
            else:
                turn.tuning.report(turn.candidate, turn.n, None)

    def _collect(self) -> None:
        while self._awaited:
            turn = self._awaited[0]
            elapsed_us = turn.timer.elapsed_us() if turn.timer else 0
            if elapsed_us is None:
                return
            self._awaited.popleft()
            if turn.tuning.is_abandoned:
                continue
            if elapsed_us and _is_false(turn, elapsed_us):
                self._reject(turn, elapsed_us)
            else:
                self._report(turn, elapsed_us)

    def _reject(self, turn: _Turn, elapsed_us: float) -> None:
        turn.tuning.reject(turn.candidate)
        if turn.tuning.is_abandoned and not self._has_abandoned_a_range:
            self._has_abandoned_a_range = True
            message = (
                f"the Tuner keeps the suggested size for n = {turn.n}, because samples such as "
                f"{elapsed_us:.1f} us cannot be the kernel's time. If the launch goes to another "
                "stream, pass that as `stream`. If it is this short, tune it with `sweep`"
            )
            warnings.warn(message, LaunchcfgWarning, stacklevel=6)

    def _report(self, turn: _Turn, elapsed_us: float) -> None:
        was_open = turn.tuning.elimination.winner is None
        turn.tuning.report(turn.candidate, turn.n, elapsed_us)
        if was_open and self._remember:
            self._store(turn.tuning)
        if self._failed_timings < _MAX_FAILED_TIMINGS:
            self._failed_timings = 0 if elapsed_us else self._failed_timings + 1
            if self._failed_timings == _MAX_FAILED_TIMINGS:
                advice = (
                    "pass each launch's event to `record`"
                    if self._runtime == "opencl"
                    else "pass the launch's stream, and have its context current"
                )
                message = f"the Tuner gets no times, and has stopped trying sizes: {advice}"
                warnings.warn(message, LaunchcfgWarning, stacklevel=5)

    def _store(self, tuning: RangeTuning) -> bool:
        winner = tuning.elimination.winner
        median_us = None if winner is None else tuning.median_us(winner)
        if winner is None or median_us is None:
            return False
        plan = self._prepared().plan
        return results.remember(
            plan.kernel, plan.device, plan.options, tuning.n, tuning.launches[winner], median_us
        )


def _range_of(n: Any) -> tuple[bool, tuple[int, ...]]:
    return (True, size_class((n,))) if type(n) is int else (False, size_class(n))


def _is_false(turn: _Turn, elapsed_us: float) -> bool:
    """Events on a stream time whatever lies between them, which may be nothing."""
    if not isinstance(turn.timer, StreamTimer):
        return False
    return elapsed_us < turn.tuning.least_us(turn.launch) or turn.timer.is_hosts_time(elapsed_us)


def _started_timer(driver: StartedDriver, stream: int) -> StreamTimer | None:
    try:
        return StreamTimer(driver, stream)
    except DeviceUnavailableError:  # The program's launch goes ahead all the same.
        return None
