"""The text that a compiler will read for a source, as far as that shows without running one."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from launchcfg.binaries.text import text_bytes
from launchcfg.compilers.flags import parse_flags
from launchcfg.model.code import Source
from launchcfg.store.identity import included_headers

_COMPUTED_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include(?![ \t]*["<])', re.MULTILINE)
# Such as `-iquote`, `@options`, `--options-file` or `-Xcompiler -I/x`.
_NAMES_A_FILE = re.compile(r"^-i|^@|file|-optf|-I|[/\\]")
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class SourceTexts(NamedTuple):
    texts: list[bytes]
    """The source's own, and then its headers'. The toolkit's headers are not among them."""
    is_complete: bool
    """False if a macro or a flag may bring in other files."""


def texts_of(source: Source) -> SourceTexts:
    flags = parse_flags(source.options, None)
    own = text_bytes(source.content)
    first = b"".join(b'#include "%b"\n' % os.fsencode(file) for file in flags.first_files)
    beside = str(Path(source.path).absolute().parent) if source.path else os.curdir
    folders = [*flags.folders]
    for variable in _SEARCH_PATHS:
        folders += filter(None, os.environ.get(variable, "").split(os.pathsep))
    texts = [own, *included_headers(first + own, beside, folders, set())]
    has_others = any(map(_COMPUTED_INCLUDE.search, texts)) or any(
        map(_NAMES_A_FILE.search, flags.others)
    )
    return SourceTexts(texts, not has_others)
