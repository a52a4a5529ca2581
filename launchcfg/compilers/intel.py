"""OpenCL C and SPIR-V to an Intel GPU binary, with ocloc."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from launchcfg.compilers import toolkits
from launchcfg.compilers.job import Compiler, Job

# ocloc takes products, not families.
_PRODUCTS = {
    "gen9": "cfl",
    "gen11": "icllp",
    "xe-lp": "tgllp",
    "xe-hpg": "acm-g10",
    "xe-lpg": "mtl-h",
    "xe-hpc": "pvc",
    "xe2-hpg": "bmg",
    "xe2-lpg": "lnl-m",
    "xe3-lpg": "ptl",
    "xe3p-lpg": "nvl-p",
    "xe3p-xpc": "cri",
}


def compilers() -> Iterator[Compiler]:
    oneapi = [Path(root, "compiler/latest") for root in [os.environ.get("ONEAPI_ROOT")] if root]
    for program in toolkits.programs("ocloc", oneapi):
        yield Compiler("ocloc", partial(_ocloc, program), (program,))


def _ocloc(program: str, job: Job) -> bytes:
    device = _PRODUCTS.get(job.target, job.target)
    command = [program, "compile", "-file", str(job.file), "-device", device]
    if job.source.language == "spirv":
        command.append("-spirv_input")
        options = job.flags.others
    else:
        options = ["-cl-kernel-arg-info", *job.preprocessor_flags(), *job.flags.others]
    if options:
        command += ["-options", " ".join(options)]
    # Some releases add `.bin` to a name without it, and some do not.
    return job.run(*command, "--format", "zebin", "-output_no_suffix", "-output", job.output.name)
