"""The one rule for text: a byte-order mark gives the encoding, and without one it is UTF-8."""

import codecs

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def text_bytes(data: bytes | memoryview) -> bytes:
    """Text as compilers take it: no mark, `\\n` line ends, and no closing NUL as on a driver's PTX.

    Only UTF-16 and UTF-32 are transcoded. Other bytes stay, since a string literal may hold them.
    """
    content = bytes(data)
    for encoding, marks in _WIDE_ENCODINGS.items():
        if content.startswith(marks):
            content = content.decode(encoding, "replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def decode_text(data: bytes | memoryview) -> str:
    return text_bytes(data).decode(errors="replace")
