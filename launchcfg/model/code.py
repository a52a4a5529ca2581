"""A kernel's code: compiled (`Image`) or not yet (`Source`)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

ImageFormat = Literal["hsaco", "cubin", "zebin", "patch_tokens", "opencl"]
"""`opencl` is a program binary that only the OpenCL driver which wrote it reads."""

Language = Literal["cuda", "hip", "opencl", "ptx", "spirv"]


class Image:
    """One module for one target, bare and uncompressed, as a runtime loads it.

    The kernels of a module share one. Given a function, it fetches the bytes on first need, so
    that listing a large library holds none of its code in memory.
    """

    __slots__ = ("_content", "_digest", "format")

    def __init__(self, format: ImageFormat, content: bytes | Callable[[], bytes]) -> None:
        self.format = format
        self._content = content
        self._digest: str | None = None

    def read(self) -> bytes:
        content = self._content
        if not isinstance(content, bytes):
            content = self._content = content()
        return content

    @property
    def digest(self) -> str:
        """The SHA-256 of the bytes, in hex."""
        if self._digest is None:
            import hashlib

            self._digest = hashlib.sha256(self.read()).hexdigest()
        return self._digest

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Image) and self.read() == other.read())

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Image, (self.format, self.read())

    def __repr__(self) -> str:
        return f"<{self.format} image>"


@dataclass(frozen=True, kw_only=True)
class Source:
    """A program with no register counts yet: source text, PTX or SPIR-V."""

    language: Language
    content: bytes
    path: str | None = None
    """Where it was read from: its folder is searched for `#include` files."""
    target: str | None = None
    """The oldest architecture that it compiles for, where it says so (PTX)."""
    options: tuple[str, ...] = ()
    """Compiler flags, one word each: `-DTILE=16`, `-Iinclude`."""

    def with_flags(self, flags: Iterable[str]) -> "Source":
        return replace(self, options=(*self.options, *flags))

    def __repr__(self) -> str:
        return f"<{self.language} source {self.path or f'of {len(self.content)} bytes'}>"
