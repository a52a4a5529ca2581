"""The sentences in `Kernel.notes`, and what each one puts in doubt."""

from enum import Flag, auto
from typing import Any, Self


class Doubt(Flag):
    LAUNCH = auto()
    """A launch that suits the figures may be refused."""
    BOUNDS = auto()
    """Likewise, unless the caller gives the sizes that the kernel takes."""
    COVERAGE = auto()
    """The grid may be wrong, unless the caller says how many elements a block handles."""
    SCRATCH = auto()
    """The real scratch may be more."""
    OCCUPANCY = auto()
    """The real occupancy may be lower."""
    LOADING = auto()
    """The attached device's driver cannot load this build."""


class Note(str):
    """A sentence that knows what it puts in doubt."""

    doubts: Doubt

    def __new__(cls, doubts: Doubt, text: str) -> Self:
        note = super().__new__(cls, text)
        note.doubts = doubts
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.doubts, str(self)


_ALL = Doubt.LAUNCH | Doubt.SCRATCH | Doubt.OCCUPANCY

UNLINKED_CUBIN = Note(
    _ALL,
    "Not final: this is relocatable code (-rdc), and the device link can add registers, shared "
    "memory, barriers and stack. Read the linked file.",
)
SEPARATE_FUNCTIONS = Note(
    _ALL,
    "Not final: the log is of a build that compiles functions separately (-rdc or -G), and does "
    "not show what the functions that this kernel calls add. Read the linked file.",
)
EMPTY_SETTINGS = Note(
    Doubt.LAUNCH | Doubt.OCCUPANCY,
    "The JSON file beside it is empty or cut short. If Triton wrote this kernel, its block size "
    "and shared memory are unknown: compile it again. Otherwise remove that file.",
)
NO_WARP_BLOCK = Note(
    Doubt.BOUNDS,
    "Warp builds tile kernels for one block size, which is in the .cu file that is missing beside "
    "it: pass that size as threads.",
)
UNLINKED_HSACO = Note(
    _ALL, "Not final: it calls code that is not linked in yet. Read the linked file."
)
NO_DESCRIPTOR = Note(
    _ALL, "Its descriptor was stripped, so the hardware may allocate more registers than are shown."
)
RECURSION = Note(
    Doubt.SCRATCH, "Its stack has no fixed size (recursion), so its scratch is unknown."
)
DYNAMIC_STACK = Note(Doubt.SCRATCH, "Its stack grows at run time, so its scratch is a lower bound.")
OPEN_CLUSTER = Note(
    Doubt.LAUNCH,
    "It must be launched in clusters of a size that the launch gives: round the grid up to whole "
    "clusters.",
)
NO_BOUNDS = Note(
    Doubt.BOUNDS,
    "A build log has no launch bounds: if the kernel declares any, pass max_threads or threads.",
)
CUT_LOG = Note(
    _ALL, "Not final: the log stops inside its last line, so its shared memory is unknown."
)
RESERVATION = Note(
    Doubt(0),
    "The log names no architecture. From sm_90 on, the shared memory in such a log is 1024 "
    "bytes more than the kernel declares: name the device when loading to have them taken off.",
)
ACCUMULATORS = Note(
    Doubt(0),
    "The log names no architecture. Its registers are VGPRs plus AGPRs, as from gfx90a on; "
    "for gfx908, which takes the larger of the two, name the device when loading.",
)
SYMBOLIC = Note(
    _ALL, "Not final: clang printed expressions for some figures. Read the linked file."
)
HIDDEN_LIMIT = Note(
    _ALL,
    "Not final: clang puts its occupancy lower than these figures explain, so it is allocated "
    "more registers than it uses (amdgpu_waves_per_eu). Read the binary or the assembly.",
)


def triton_note(threads: int, waves: int, constants: str = "") -> Note:
    """`constants` names those of the kernel that could be its elements for each program."""
    return Note(
        Doubt.COVERAGE,
        f"Triton fixed the block at {threads} threads (num_warps={waves}). The grid is right only "
        "if per_block is the number of elements that one program handles"
        + (f". It was compiled with {constants}." if constants else "."),
    )


def doubts_of(note: str) -> Doubt:
    """A note that is plain text may say anything of the figures."""
    return note.doubts if isinstance(note, Note) else Doubt.SCRATCH | Doubt.OCCUPANCY
