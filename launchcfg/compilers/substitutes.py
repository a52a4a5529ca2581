"""Our own versions of the common built-in functions, for a clang without the vendor's libraries.

A distribution's clang generates GPU code but has no `threadIdx` or `get_global_id`. Only functions
that map to a compiler built-in are offered: an approximate `sinf` would change both the results
and the register count, so a kernel that needs one fails to compile instead.
"""

from pathlib import Path

from launchcfg.compilers.job import Job

SUBSTITUTE_NOTE = (
    "Compiled by clang without the vendor's libraries, so your build's registers may differ."
)


def hip_headers() -> dict[str, str]:
    return {
        "hip/hip_runtime.h": _text_of("substitute.hip"),
        "hip/hip_runtime_api.h": _text_of("substitute_host.hip"),
    }


def opencl_flags(job: Job) -> list[str]:
    folder = job.offer_headers({"substitute.h": _text_of("substitute.cl")})
    return [folder, "-include", "substitute.h"]


def _text_of(name: str) -> str:
    return Path(__file__).with_name(name).read_text()
