"""Text as people save it: any common encoding, with or without a BOM, and any line ending."""

import codecs

from launchcfg.model.errors import InputError

MAX_TEXT_BYTES = 256 << 20

_SAMPLE_BYTES = 4096
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def decode_text(data: memoryview) -> str | None:
    """The text with `\\n` line ends, or `None` if these bytes are not text."""
    sample = bytes(data[:_SAMPLE_BYTES])
    encoding = _encoding(sample)
    # Drivers hand out PTX with a closing NUL.
    start = sample.decode(encoding, "replace").rstrip("\0")
    if not start or "\0" in start:
        return None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{len(data):,} bytes of text; the limit is {MAX_TEXT_BYTES >> 20} MiB")
    text = str(data, encoding, "replace").rstrip("\0")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(sample: bytes) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero byte beside each ASCII character.
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) // 4 and min(even, odd) < len(sample) // 32 + 1:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"
