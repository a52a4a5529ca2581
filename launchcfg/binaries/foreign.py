"""Saying what a file is when it is not one that can be read."""

from launchcfg.binaries.region import NoGpuCodeError
from launchcfg.model.errors import InputError

_UNPACK = "unpack it, and name the folder"
_GPU_FORMS = {
    b"BC\xc0\xde": "LLVM bitcode, which has no register counts: link it for a GPU first",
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
    b"version https://git-lfs": "a Git LFS pointer, not the file itself: run `git lfs pull`",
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
