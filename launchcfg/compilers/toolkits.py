"""Where vendors' compilers get installed: wheels, conda environments, toolkits and the PATH."""

import glob
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_USUAL_CUDA_ROOT = "/usr/local/cuda"
_USUAL_ROCM_ROOT = "/opt/rocm"


def cuda_roots() -> list[Path]:
    """Folders that may hold CUDA's `bin`, `include` and `lib`, the preferred first."""
    # CUDA 13's wheels share nvidia/cu13; each of CUDA 12's has its own folder.
    wheels = [
        root
        for pattern in ("cu[0-9]*", "cuda_*", "nvjitlink")
        for folder in _package_folders("nvidia")
        for root in reversed(matching(folder, pattern))
    ]
    named = _named_by("CUDA_HOME", "CUDA_PATH")
    return _existing([*named, *wheels, *_prefixes(), *_root_of("nvcc"), Path(_USUAL_CUDA_ROOT)])


def rocm_roots() -> list[Path]:
    """The same for ROCm."""
    named = _named_by("ROCM_PATH", "ROCM_HOME", "HIP_PATH")
    wheels = _package_folders("_rocm_sdk_core")
    return _existing([*named, *wheels, *_prefixes(), *_root_of("hipcc"), Path(_USUAL_ROCM_ROOT)])


def programs(name: str, roots: Iterable[Path] = ()) -> list[str]:
    """Every copy of a program: the PATH's, then those under the roots."""
    folders = [root / inner for root in roots for inner in ("bin", "llvm/bin", "lib/llvm/bin")]
    found = [shutil.which(name), *(shutil.which(name, path=folder) for folder in folders)]
    return _distinct(os.path.abspath(path) for path in found if path)


def libraries(stem: str, roots: Iterable[Path]) -> list[str]:
    """Every copy of a shared library under the roots, then where the system's loader looks."""
    if platform.system() == "Windows":
        # nvrtc64_130_0.dll, nvJitLink_130_0.dll, hiprtc0604.dll
        pattern, variable, system = f"{stem}[0-9_]*[0-9].dll", "PATH", []
        inner_folders = ["bin", "bin/x64", "bin/x86_64"]
    else:
        pattern, variable = f"lib{stem}.so*", "LD_LIBRARY_PATH"
        inner_folders, system = ["lib", "lib64"], matching(Path("/usr/lib"), "*-linux-gnu")
    folders = [root / inner for root in roots for inner in inner_folders]
    folders += [Path(each) for each in os.environ.get(variable, "").split(os.pathsep) if each]
    found = (path for folder in folders + system for path in matching(folder, pattern))
    return _distinct(str(path.absolute()) for path in found if os.path.isfile(path))


def include_flags(roots: Iterable[Path]) -> list[str]:
    """The toolkits' headers, for NVRTC and hiprtc. /usr has the host's, which they cannot read."""
    folders = (root / inner for root in roots for inner in ("include", "include/cccl"))
    return [f"-I{each}" for each in folders if os.path.isdir(each) and each != Path("/usr/include")]


def clangs(roots: Iterable[Path] = ()) -> list[str]:
    """Those under the roots, the PATH's newest `clang-N`, and its plain `clang`."""
    numbered = [
        (int(match[1]), str(path.absolute()))
        for folder in os.get_exec_path()
        for path in matching(Path(folder), "clang-[0-9]*")
        if (match := re.fullmatch(r"clang-(\d+)", path.name))
    ]
    plain = programs("clang")
    vendors = [path for path in programs("clang", roots) if path not in plain]
    return _distinct([*vendors, *([max(numbered)[1]] if numbered else []), *plain])


def matching(folder: Path, pattern: str) -> list[Path]:
    """Unlike `Path.glob`, this passes over a folder that the user may not enter."""
    return sorted(folder / name for name in glob.glob(pattern, root_dir=folder))


def _package_folders(name: str) -> list[Path]:
    # An empty entry is the working folder, whose contents must not be run as a compiler.
    return _existing(Path(entry, name) for entry in sys.path if entry)


def _named_by(*variables: str) -> list[Path]:
    return [Path(os.environ[name]) for name in variables if os.environ.get(name)]


def _prefixes() -> list[Path]:
    """The conda environment, whether or not it was activated."""
    own = [Path(sys.prefix)] if Path(sys.prefix, "conda-meta").is_dir() else []
    return own + _named_by("CONDA_PREFIX")


def _root_of(program: str) -> list[Path]:
    return [Path(path).resolve().parent.parent for path in programs(program)]


def _existing(folders: Iterable[Path]) -> list[Path]:
    absolute = (str(folder.absolute()) for folder in folders if os.path.isdir(folder))
    return [Path(folder) for folder in _distinct(absolute)]


def _distinct(paths: Iterable[str]) -> list[str]:
    """Without further links to one file. Links stay unresolved: clang reads its own name."""
    first: dict[str, str] = {}
    for path in paths:
        first.setdefault(os.path.realpath(path), path)
    return list(first.values())
