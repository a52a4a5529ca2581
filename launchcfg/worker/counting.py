"""Reading the hardware counters of one launch. It runs in the worker, apart from any timing."""

from launchcfg.model.counters import Counters
from launchcfg.worker.launcher import Launcher

# A cache does not evict strictly by age, so some of what it held outlasts a read of twice its size.
_CACHES_READ = 4


def counters_of(launcher: Launcher, index: int) -> Counters:
    """On fresh buffers and an empty cache, as Nsight Compute does it."""
    session = launcher.session
    other = session.allocate(_CACHES_READ * launcher.memory.cache.most_bytes)

    def prepare() -> None:
        launcher.arm(index)
        # Reading leaves no dirty lines, whose write-back would count as the kernel's traffic.
        session.touch(other)

    try:
        launcher.arm(index)
        return session.counters(launcher.memory.call(launcher.specs[index], {}), prepare)
    finally:
        session.free(other)
