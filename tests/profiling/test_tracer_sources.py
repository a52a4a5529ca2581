"""The tracer declares what it uses of OpenCL, so Khronos's headers must agree with it."""

import subprocess
from pathlib import Path

from launchcfg.profiling.tracer_build import SOURCES
from tests.support.oracles import need_path, need_program

COMPARISON = r"""
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include "opencl_dispatch.h"
#define SAME_VALUE(name, value) _Static_assert(name == (value), #name);
#define SAME_PLACE(place, result, name, ...) \
    _Static_assert(offsetof(cl_icd_dispatch, name) == (place) * sizeof(void *), #name);
OPENCL_CONSTANTS(SAME_VALUE)
OPENCL_FUNCTIONS(SAME_PLACE)
_Static_assert(sizeof(cl_icd_dispatch) >= DISPATCH_ENTRIES * sizeof(void *), "entries");
"""


def test_constants_and_places_in_the_dispatch_table_are_khronos_own():
    need_path(Path("/usr/include/CL/cl_layer.h"))
    words = need_program("cc"), "-fsyntax-only", f"-I{SOURCES}", "-x", "c", "-"
    compiled = subprocess.run(words, input=COMPARISON, capture_output=True, text=True)
    assert (compiled.returncode, compiled.stderr) == (0, "")
