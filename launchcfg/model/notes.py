"""The sentences in `Kernel.notes`, and what each one puts in doubt."""

UNLINKED_CUBIN = (
    "Not final: this is relocatable code (-rdc), and the device link can add registers, shared "
    "memory, barriers and stack. Read the linked file."
)
UNLINKED_HSACO = "Not final: it calls code that is not linked in yet. Read the linked file."
NO_DESCRIPTOR = (
    "Its descriptor was stripped, so the hardware may allocate more registers than are shown."
)
RECURSION = "Its stack has no fixed size (recursion), so its scratch is unknown."
DYNAMIC_STACK = "Its stack grows at run time, so its scratch is a lower bound."
OPEN_CLUSTER = (
    "It must be launched in clusters of a size that the launch gives: round the grid up to whole "
    "clusters."
)
NO_BOUNDS = (
    "A build log has no launch bounds: if the kernel declares any, pass max_threads or threads."
)
CUT_LOG = "Not final: the log stops inside its last line, so its shared memory is unknown."
RESERVATION = (
    "The log names no architecture. From sm_90 on, the shared memory that nvlink prints is 1024 "
    "bytes more than the kernel declares."
)
ACCUMULATORS = (
    "The log names no architecture. Its registers are VGPRs plus AGPRs, as from gfx90a on; "
    "for gfx908, which takes the larger of the two, name the device when loading."
)
SYMBOLIC = "Not final: clang printed expressions for some figures. Read the linked file."
HIDDEN_LIMIT = (
    "Not final: clang puts its occupancy lower than these figures explain, so it is allocated "
    "more registers than it uses (amdgpu_waves_per_eu). Read the binary or the assembly."
)

_NOT_FINAL = (UNLINKED_CUBIN, UNLINKED_HSACO, NO_DESCRIPTOR, CUT_LOG, SYMBOLIC, HIDDEN_LIMIT)
_ABOUT_SCRATCH = (RECURSION, DYNAMIC_STACK)
_ABOUT_THE_LAUNCH = (OPEN_CLUSTER, NO_BOUNDS)
_CAN_ONLY_BE_BETTER = (RESERVATION, ACCUMULATORS)


def doubts_launch(note: str, *, block_is_limited: bool) -> bool:
    """Whether a launch that suits the figures may still be refused.

    `block_is_limited` says that the caller gave the sizes, or the largest, that the kernel takes.
    """
    if note == NO_BOUNDS:
        return not block_is_limited
    return note in _NOT_FINAL or note == OPEN_CLUSTER


def doubts_scratch(note: str) -> bool:
    """Whether the real scratch may be more. A note that is not listed here may mean anything."""
    return note not in _ABOUT_THE_LAUNCH and note not in _CAN_ONLY_BE_BETTER


def doubts_occupancy(note: str) -> bool:
    """Whether the real occupancy may be lower."""
    return doubts_scratch(note) and note not in _ABOUT_SCRATCH
