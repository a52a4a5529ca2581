"""A lone build's module, with the PTX that came beside it."""

from typing import Any

from launchcfg.model.code import Image, ImageFormat, Source


class BackedImage(Image):
    """Plain `nvcc` embeds one cubin, and PTX that the driver compiles for any newer GPU."""

    __slots__ = ("sources",)

    def __init__(self, format: ImageFormat, content: bytes, sources: tuple[Source, ...]) -> None:
        super().__init__(format, content)
        self.sources = sources

    def __reduce__(self) -> tuple[Any, ...]:
        return BackedImage, (self.format, self.read(), self.sources)
