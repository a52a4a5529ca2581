"""Saying what a file is when it is not one that can be read."""

from launchcfg.binaries.region import NoGpuCodeError
from launchcfg.model.errors import InputError

BITCODE = b"BC\xc0\xde"
BITCODE_PROBLEM = (
    "its device code is LLVM bitcode, which has no register counts until it is linked for a GPU. "
    "If it is an object built with -fgpu-rdc, -fopenmp or -fsycl, read the linked file"
)
LFS_POINTER = b"version https://git-lfs"
LFS_PROBLEM = "a Git LFS pointer, not the file itself: run `git lfs pull`"

_UNPACK = "unpack it, and name the folder"
_GPU_FORMS = {
    BITCODE: BITCODE_PROBLEM,
    b"!<thin>\n": "a thin archive, which only names its objects: read those, or their folder",
    b"KPAK": "a ROCm kpack archive, which is not read",
    b"poclbin": "a PoCL program for the CPU: give its source instead",
}
_OTHER_FORMS = {
    b"PK\x03\x04": f"a zip archive or wheel: {_UNPACK}",
    b"\x1f\x8b": f"a gzip file: {_UNPACK}",
    b"\xfd7zXZ": f"an xz file: {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"a zstd file: {_UNPACK}",
    b"\xcf\xfa\xed\xfe": "a macOS program, which holds no AMD, NVIDIA or Intel kernels",
    LFS_POINTER: LFS_PROBLEM,
}


def refuse_known_foreign(start: bytes) -> None:
    for forms, error in ((_GPU_FORMS, InputError), (_OTHER_FORMS, NoGpuCodeError)):
        for magic, description in forms.items():
            if start.startswith(magic):
                raise error(description)


def unrecognised(start: bytes) -> NoGpuCodeError:
    return NoGpuCodeError(
        "not a GPU binary, a program or library that holds one, PTX, SPIR-V, kernel source or a "
        f"build log with resource figures (it begins {repr(start[:16])[1:]})"
    )
