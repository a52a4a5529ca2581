"""What reading a file gives."""

from launchcfg.model.code import Source
from launchcfg.model.kernel import Kernel


class Place:
    """Where something was found."""

    __slots__ = ("container", "depth", "label", "path")

    def __init__(
        self, label: str, path: str | None = None, container: int | None = None, depth: int = 0
    ) -> None:
        self.label = label
        """For messages: `libfoo.a, bar.o, fatbin 2, sm_90`."""
        self.path = path
        """The file on disk, if this is the whole of it."""
        self.container = container
        """Numbers the fatbin or bundle around it, from which a runtime loads just one entry."""
        self.depth = depth

    def inside(self, name: str, container: int | None = None) -> "Place":
        return Place(f"{self.label}, {name}", None, container or self.container, self.depth + 1)


class Contents:
    """Everything that was wanted from a file or folder, in the order found."""

    def __init__(self, label: str) -> None:
        self.label = label
        """The path as given, "standard input" or "the bytes given"."""
        self.kernels: list[Kernel] = []
        self.kernel_places: list[Place] = []
        """One for each of `kernels`."""
        self.sources: list[Source] = []
        self.source_places: list[Place] = []
        """One for each of `sources`."""
        self.problems: list[str] = []
        """Entries that could not be read, a sentence each."""
        self.left_out: dict[str, str] = {}
        """If asked for: wanted names that were met in unwanted places, and the first such place."""

    def add_kernels(self, kernels: list[Kernel], place: Place) -> None:
        self.kernels += kernels
        self.kernel_places += [place] * len(kernels)

    def add_source(self, source: Source, place: Place) -> None:
        self.sources.append(source)
        self.source_places.append(place)
