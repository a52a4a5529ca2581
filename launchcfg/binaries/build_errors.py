"""The lines by which a log shows that its build failed, and so lacks some kernels."""

import re

from launchcfg.binaries.log_lines import marked_lines

_WORD = re.compile(r"error|Error|ERROR|[Ff]atal|FAILED|ninja: build stopped|\*\*\* ")
# The word alone proves nothing, since logs quote source and flags such as -Werror.
_FAILURE = re.compile(
    # `k.cu(3): error:`, `k.hip:3:1: fatal error:`, `k.cu(3): error C2065:`, `line 9; error :`
    r"(?:\d\) ?|:\d+): (?:fatal |catastrophic )?error(?: [#\w-]+)?:"
    r"|, line \d+; (?:error|fatal) *:"
    # `ptxas error   :`, `nvcc fatal   :`, `clang++-17: error:`, `ld.lld: error:`
    r"|\b(?:ptxas|nvlink|nvcc|fatbinary) +(?:error|fatal) *:"
    r"|\b(?:clang|clang\+\+|lld|ld|collect2|cc1plus|gcc|g\+\+|hipcc|icpx)(?:-\d+)?(?:\.exe)?: "
    r"(?:fatal )?error\b"
    r"|\bLLVM ERROR:|\bLINK : fatal error\b|\berror (?:MSB|LNK)\d{4}:"
    r"|\b\d+ (?:catastrophic )?errors? (?:detected in the compilation|generated)\b"
    r"|make(?:\.exe)?(?:\[\d+\])?: \*\*\* |\bninja: build stopped|^FAILED: "
)
_LONGEST_LINE = 2000


def build_failure(text: str) -> tuple[int, str] | None:
    """The first such line's number, and the problem to report."""
    for line in marked_lines(text, _WORD):
        whole = text[line.marker.start() - len(line.before) : line.marker.end() + _LONGEST_LINE]
        whole = whole.partition("\n")[0].strip()
        found = _FAILURE.search(whole)
        # After an odd number of quotes, it is a string in quoted source.
        if found and whole.count('"', 0, found.start()) % 2 == 0:
            return line.number, f"the build failed, so kernels may be missing: {whole:.200}"
    return None
