"""A `Kernel` that came with PTX also serves the devices that its one build does not."""

from launchcfg.api.portable import PortableKernel
from launchcfg.binaries.backed_image import BackedImage
from launchcfg.model.kernel import Kernel


def with_fallback(kernel: Kernel | PortableKernel) -> Kernel | PortableKernel:
    """The kernel together with its PTX if it has any, and otherwise itself."""
    if not (isinstance(kernel, Kernel) and isinstance(kernel.image, BackedImage)):
        return kernel
    # Kept with the kernel, so that each device's build is compiled once.
    portable: PortableKernel = kernel.__dict__.setdefault(
        "_portable", PortableKernel(kernel.name, (kernel,), kernel.image.sources)
    )
    return portable
