"""Building the tracer from its C sources, once for each version and kind of machine."""

import contextlib
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

from launchcfg.compilers.toolkits import clangs
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.store.atomic_write import write_atomically
from launchcfg.store.folder import store_path

SOURCES = Path(__file__).with_name("tracer")
FLAGS = ("-std=gnu11", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")


def tracer_library(scratch: Path) -> Path:
    """The library's path. It lies in `scratch` if the cache cannot hold it."""
    name = f"tracer-{_version()}.so"
    cached = Path(store_path(), "tracers", name)
    if cached.is_file():
        return cached
    built = scratch / name
    _compile(built)
    with contextlib.suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(str(cached), built.read_bytes())
        return cached
    return built


def _version() -> str:
    """Hosts that share a home folder may differ in their processor and their libc."""
    digest = hashlib.sha256(repr((FLAGS, platform.machine(), platform.libc_ver())).encode())
    for path in sorted(SOURCES.glob("*.[ch]")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _compile(output: Path) -> None:
    compiler = _compiler()
    sources = sorted(SOURCES.glob("*.c"))
    command = [*compiler, *FLAGS, *map(str, sources), "-ldl", "-o", str(output)]
    try:
        built = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise DeviceUnavailableError(
            f"the C compiler {compiler[0]} cannot be run ({error.strerror}): install gcc or clang, "
            "or set CC to another"
        ) from None
    if built.returncode:
        raise DeviceUnavailableError(
            f"{compiler[0]} cannot build the tracer, which needs gcc or clang and libc's headers "
            f"(`apt install build-essential`):\n{built.stderr.decode(errors='replace')[:2000]}"
        )


def _compiler() -> list[str]:
    try:
        if chosen := shlex.split(os.environ.get("CC", "")):
            return chosen
    except ValueError as error:
        raise InputError(f"CC is no command: {error}") from None
    if found := shutil.which("cc") or shutil.which("gcc") or next(iter(clangs()), None):
        return [found]
    raise DeviceUnavailableError(
        "profiling builds a small library on first use, and there is no C compiler: install gcc "
        "or clang (`apt install build-essential`, `dnf install gcc`), or set CC"
    )
