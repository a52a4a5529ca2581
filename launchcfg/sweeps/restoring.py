"""Which of the buffers that a kernel changes must be restored while it is timed, and how often."""

import contextlib
from collections.abc import Mapping

from launchcfg.arguments.launch_arguments import Allocation
from launchcfg.arguments.number_types import kind_of
from launchcfg.worker.client import Worker
from launchcfg.worker.messages import CheckedLaunch, Restoring, TrialFailedError
from launchcfg.worker.restore_probes import only_overwrites, takes_as_long_on_its_output

# Restoring between longer launches disturbs their timing too little to matter.
_PROBE_BELOW_US = 1000
_MOST_PROBED_BUFFERS = 8
# Fewer integers are counters or flags. Other values there often crash, and they restore cheaply.
_LEAST_PROBED_INTEGER_BYTES = 1 << 16


def restoring_for(
    worker: Worker,
    index: int,
    launches: Mapping[int, CheckedLaunch],
    allocations: Mapping[str, Allocation],
    *,
    cold: bool,
) -> Restoring:
    """From experiments on one of the sound launches, where the device can afford them."""
    changed = frozenset().union(*(each.changed for each in launches.values()))
    is_short = min(each.first_us for each in launches.values()) < _PROBE_BELOW_US
    if cold or not changed or worker.device.is_cpu or not (worker.is_isolated and is_short):
        return Restoring(each_launch=changed)

    checked = launches[index]
    floats = {name for name in checked.changed if kind_of(allocations[name].contents.dtype) in "fc"}
    probed = [
        name
        for name in sorted(checked.changed)[:_MOST_PROBED_BUFFERS]
        if name in floats or allocations[name].contents.size_bytes >= _LEAST_PROBED_INTEGER_BYTES
    ]
    # A kernel that faults on other contents surely reads them.
    with contextlib.suppress(TrialFailedError):
        never = frozenset(
            name for name in probed if worker.call(only_overwrites, index, checked, name)
        )
        rest = changed - never
        # Floats are not indices, so a launch on used ones stays inside its buffers.
        if rest <= floats and worker.call(takes_as_long_on_its_output, index, checked, changed):
            return Restoring(each_batch=rest, never=never)
        # Equal results are not enough: a kernel may skip what is already there.
        if all((rest, never)) and worker.call(takes_as_long_on_its_output, index, checked, never):
            return Restoring(each_launch=rest, never=never)
    return Restoring(each_launch=changed)
