"""Text in which a compiler states its kernels' resources. One log may hold several kinds."""

from dataclasses import replace

from launchcfg.binaries.amd_assembly import read_amd_assembly
from launchcfg.binaries.build_errors import build_failure
from launchcfg.binaries.clang_remarks import read_clang_remarks
from launchcfg.binaries.cubin import RESERVED_SHARED_BYTES
from launchcfg.binaries.cuobjdump_text import read_cuobjdump_text
from launchcfg.binaries.log_lines import Findings, plain_log
from launchcfg.binaries.ptxas_log import NOT_SHOWN, read_ptxas_log
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import RESERVATION

# Every GPU whose figures include the driver's shared memory runs one of these.
_RESERVING_TARGETS = ("sm_90", "sm_100", "sm_110", "sm_120")


def read_build_log(text: str) -> Findings | None:
    """The kernels and the damaged entries, in the log's order. `None` if it has neither."""
    text = plain_log(text)
    # Looking for a plain word first is many times faster than each reader's pattern.
    assembly = read_amd_assembly(text) if ".amd" in text else Findings()
    remarks = read_clang_remarks(text) if "GPRs" in text or "Function Name:" in text else Findings()
    nvidia = read_ptxas_log(text) if "info" in text else Findings()
    dumped = read_cuobjdump_text(text) if "REG:" in text else Findings()

    # `clang -S -o -` prints both remarks and assembly, and the assembly says more.
    assembled = {kernel.name for _, kernel in assembly.kernels}
    remarks.kernels = [each for each in remarks.kernels if each[1].name not in assembled]
    parts = (assembly, remarks, nvidia, dumped)
    findings = Findings()
    findings.kernels = sorted((at for part in parts for at in part.kernels), key=lambda at: at[0])
    findings.problems = sorted(at for part in parts for at in part.problems)
    findings.variants = remarks.variants | {
        number: (_RESERVING_TARGETS, _without_reservation(kernel))
        for number, kernel in findings.kernels
        if RESERVATION in kernel.notes
    }
    if failure := build_failure(text):
        findings.problems.insert(0, failure)
    if findings.kernels or findings.problems:
        return findings
    if NOT_SHOWN in text:
        raise InputError(
            "a log of relocatable code (-rdc), which has no figures: pass --resource-usage to the "
            "device link too"
        )
    return None


def _without_reservation(kernel: Kernel) -> Kernel:
    return replace(
        kernel,
        shared_bytes=(kernel.shared_bytes or 0) - RESERVED_SHARED_BYTES,
        notes=tuple(note for note in kernel.notes if note is not RESERVATION),
    )
