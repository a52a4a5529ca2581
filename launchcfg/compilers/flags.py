"""A user's compiler flags, sorted by meaning, since each compiler spells them its own way."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from launchcfg.model.errors import InputError

_ROLES = {
    "-D": "define",
    "--define-macro": "define",
    "-U": "undefine",
    "--undefine-macro": "undefine",
    "-I": "folder",
    "-isystem": "folder",
    "--include-path": "folder",
    "-include": "first_file",
    "--pre-include": "first_file",
    "-arch": "target",
    "--gpu-architecture": "target",
    "--gpu-name": "target",
    "-gencode": "target",
    "--generate-code": "target",
    "--offload-arch": "target",
    "--amdgpu-target": "target",
    "-mcpu": "target",
}


@dataclass
class Flags:
    macros: list[str] = field(default_factory=list)
    """`-DNAME=VALUE` and `-UNAME`, in order."""
    folders: list[str] = field(default_factory=list)
    """Absolute, because compilers run in another folder."""
    first_files: list[str] = field(default_factory=list)
    """Included before the source."""
    targets: list[str] = field(default_factory=list)
    """The values of architecture flags. They are not passed on: the device decides."""
    others: list[str] = field(default_factory=list)


def parse_flags(options: Sequence[str], source_folder: Path | None) -> Flags:
    for word in options:
        if not isinstance(word, str) or any(character in word for character in "\0\r\n"):
            raise InputError(f"a compiler flag must be one line of text, not {word!r:.60}")
    flags = Flags(folders=[str(source_folder)] if source_folder else [])
    words = iter(options)
    for word in words:
        name, _, value = word.partition("=")
        if word[:2] in _ROLES:
            name, value = word[:2], word[2:].strip()
        role = _ROLES.get(name)
        if role is None:
            flags.others.append(word)
            continue
        value = value or next(words, "")
        if not value:
            raise InputError(f"the compiler flag {name} needs a value")
        if role == "folder":
            flags.folders.append(os.path.abspath(value))
        elif role == "first_file":
            flags.first_files.append(os.path.abspath(value) if os.path.exists(value) else value)
        elif role == "target":
            flags.targets.append(value)
        else:
            flags.macros.append(("-D" if role == "define" else "-U") + value)
    return flags


def directive_for(macro: str) -> str:
    """The line of source that does what a `-D` or `-U` flag does."""
    name, equals, value = macro[2:].partition("=")
    if macro.startswith("-U"):
        return f"#undef {name}\n"
    return f"#define {name} {value if equals else 1}\n"
