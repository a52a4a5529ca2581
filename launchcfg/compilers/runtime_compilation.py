"""What NVRTC, nvJitLink and hiprtc have in common: they are libraries with no system headers."""

import sys
from pathlib import Path

from launchcfg.compilers.job import Job

_INTEGERS = "".join(
    f"typedef signed {kind} int{bits}_t;\ntypedef unsigned {kind} uint{bits}_t;\n"
    f"namespace std {{ using ::int{bits}_t; using ::uint{bits}_t; }}\n"
    for bits, kind in ((8, "char"), (16, "short"), (32, "int"), (64, "long long"))
)
_FLOAT_LIMITS = """
#define FLT_EPSILON 1.19209290e-7f
#define FLT_MIN 1.17549435e-38f
#define FLT_MAX 3.40282347e+38f
#define DBL_EPSILON 2.2204460492503131e-16
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
"""
_INTEGER_LIMITS = """
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
"""
_MATH = """
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
"""
_C_HEADERS = {
    "assert": "",
    "float": _FLOAT_LIMITS,
    "limits": _INTEGER_LIMITS,
    "math": _MATH,
    "stddef": "",
    "stdint": _INTEGERS,
    "stdio": "",
    "stdlib": "",
}


def c_headers() -> dict[str, str]:
    """The C headers that kernel files include out of habit. Their functions are built in."""
    headers = {f"{name}.h": f"#pragma once\n{text}" for name, text in _C_HEADERS.items()}
    return headers | {f"c{name}": f"#include <{name}.h>\n" for name in _C_HEADERS}


def run_library(job: Job, prefix: str, library: str, flags: list[str]) -> bytes:
    script = Path(__file__).with_name("library_process.py")
    return job.run(
        sys.executable, "-I", "-S", script, prefix, library, job.file, job.output, *flags
    )
