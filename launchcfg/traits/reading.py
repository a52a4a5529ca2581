"""From a kernel to its traits."""

from launchcfg.model.kernel import Kernel
from launchcfg.traits.kind import Traits


def traits_of(kernel: Kernel) -> Traits | None:
    """Read the kernel's machine code. None if it has none, or none that a decoder was tested on."""
    return None
