"""Our own versions of the common built-in functions, for a clang without the vendor's libraries.

A distribution's clang generates GPU code but has no `threadIdx` or `get_global_id`. Only functions
that map to a compiler built-in are offered: an approximate `sinf` would change both the results
and the register count, so a kernel that needs one fails to compile instead.
"""

from dataclasses import replace
from pathlib import Path

from launchcfg.compilers.job import Job

SUBSTITUTE_NOTE = (
    "Compiled by clang without the vendor's libraries, so your build's registers may differ."
)


# The name that each is included by, and our file. The first is included unasked.
_HEADERS = {
    "hip": {"hip/hip_runtime.h": "substitute.hip", "hip/hip_runtime_api.h": "substitute_host.hip"},
    "opencl": {"launchcfg_built_ins.h": "substitute.cl"},
}


def with_substitutes(job: Job) -> Job:
    """The same job, with flags that make clang read the substitutes before the source."""
    files = _HEADERS[job.source.language]
    headers = {name: Path(__file__).with_name(file).read_text() for name, file in files.items()}
    others = [job.offer_headers(headers), "-include", next(iter(files)), *job.flags.others]
    return replace(job, flags=replace(job.flags, others=others))
