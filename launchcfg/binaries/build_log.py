"""Text in which a compiler states its kernels' resources. One log may hold several kinds."""

from launchcfg.binaries.amd_assembly import read_amd_assembly
from launchcfg.binaries.clang_remarks import read_clang_remarks
from launchcfg.binaries.log_lines import Findings, plain_log
from launchcfg.binaries.ptxas_log import read_ptxas_log
from launchcfg.model.errors import InputError


def read_build_log(text: str) -> Findings | None:
    """The kernels and the damaged entries, in the log's order. `None` if it has neither."""
    text = plain_log(text)
    # Looking for a plain word first is many times faster than each reader's pattern.
    assembly = read_amd_assembly(text) if ".amd" in text else Findings()
    remarks = read_clang_remarks(text) if "GPRs" in text or "Function Name:" in text else Findings()
    nvidia = read_ptxas_log(text) if "info" in text else Findings()

    # `clang -S -o -` prints both, and the assembly says more.
    assembled = {kernel.name for _, kernel in assembly.kernels}
    remarked = [each for each in remarks.kernels if each[1].name not in assembled]
    findings = Findings()
    findings.kernels = sorted(assembly.kernels + remarked + nvidia.kernels, key=lambda at: at[0])
    findings.problems = sorted(assembly.problems + remarks.problems + nvidia.problems)
    findings.variants = remarks.variants
    if findings.kernels or findings.problems:
        return findings
    if "Resource usage is not shown as the final resource allocation" in text:
        raise InputError(
            "a log of relocatable code (-rdc), which has no figures: pass --resource-usage to the "
            "device link too"
        )
    return None
