"""Writes launchcfg/traits/amd_opcodes.py from LLVM's disassembler.

python -m tests.support.amd_opcode_table > launchcfg/traits/amd_opcodes.py
"""

import re
import subprocess
import textwrap

from launchcfg.traits.amd_encodings import formats_of

PROCESSORS = {8: "gfx803", 9: "gfx900 gfx908 gfx90a gfx950", 10: "gfx1030", 11: "gfx1150"}
PROCESSORS[12] = "gfx1201"

# The first pattern that a mnemonic starts with gives its role.
ROLES = {
    "nothing": r"s_(nop|wait|delay_alu|clause|code_end|barrier_signal)",
    "end": r"s_endpgm",
    "jump": r"s_branch",
    "if_scc": r"s_cbranch_scc",
    "if_vcc": r"s_cbranch_vcc",
    "if_exec": r"s_cbranch_exec",
    "call": r"s_(swappc|call)",
    "far": r"s_setpc",
    "barrier": r"s_barrier(_wait)?$",
    "save_exec": r"s_.*saveexec",
    "or": r"s_or_b",
    "first_lane": r"s_(ff1|ctz)_",
    "lane": r"v_mbcnt",
    "select": r"s_cselect|v_cndmask",
    "compare_exec": r"v_cmpx",
    "compare": r"[sv]_(bit)?cmp",
    "move": r"[sv]_movk?_[bi](32|64)|v_readfirstlane",
    "reverse": r"s_brev_b32",
    "add": r"[sv]_addk?(_co|_nc)?_[iu](32|64)",
    "add3": r"v_add3",
    "multiply": r"[sv]_mulk?(_lo)?_[iu](32|64)",
    "multiply_add": r"v_mad(_co)?_[iu](32|64)_[iu](24|32)",
    "multiply_high": r"[sv]_mul_hi",
    "shift": r"s_lshl_b|v_lshlrev_b",
    "shift_add": r"v_lshl_(add|or)",
    "add_shift": r"v_add_lshl",
    "shift_right": r"s_[la]shr_|v_[la]shrrev_",
    "mask": r"[sv]_and_b32",
    "field": r"v_bfe",
    "literal": r"[sv]_(mad|fma)[am]k",
    "matrix": r"v_s?(mfma|wmma)",
    "double": r"v_(add|mul|fma|fmac)_f64",
    "transcendental": r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_",
    "shuffle": r"ds_(b?permute|swizzle)|v_permlane",
    "read": r"ds_(read|load)",
    "write": r"ds_(write|store)",
    "atomic": r"ds_|(flat|global|buffer)_atomic",
}
WIDTHS = {1: "[us]?byte|[uib]8", 2: "[us]?short|[uib]16|d16", 8: "dwordx2|b64", 12: "dwordx3|b96"}
WIDTHS |= {16: "dwordx4|b128", 32: "dwordx8|b256", 64: "dwordx16|b512", 4: "dword|b32"}
for verb in ("load", "store"):
    for size, suffix in WIDTHS.items():
        ROLES[f"{verb}{size}"] = rf"(s|flat|global|scratch|buffer)_{verb}_(d16_(hi_)?)?({suffix})"


def role_of(mnemonic):
    mnemonic = re.sub(r"_(e32|e64|dpp|sdwa|e64_dpp)$", "", mnemonic)
    return next((role for role, pattern in ROLES.items() if re.match(pattern, mnemonic)), "other")


def roles(processor, form):
    lines = []
    for opcode in range(1 << form.opcode_bits):
        bits = int(form.prefix, 2) << 32 - len(form.prefix) | opcode << form.opcode_shift
        if form.name == "FLAT":  # The global segment.
            bits |= {"gfx803": 0, "gfx1150": 2 << 16, "gfx1201": 2 << 24}.get(processor, 2 << 14)
        variants = [bits]
        if form.name in ("VOP1", "VOP2"):  # Some take only a vector register.
            variants.append(bits | 256)
        if form.name == "VOP3":  # Matrix operations, and comparisons that write EXEC.
            variants += [bits | (256 | 256 << 9 | 256 << 18) << 32, bits | 126]
        for each in variants:
            lines.append(f"[{','.join(map(hex, each.to_bytes(12, 'little')))}]")
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={processor}", "-disassemble"]
    output = subprocess.run(
        [*command, "-show-encoding"], input="\n".join(lines), capture_output=True, text=True
    ).stdout
    for mnemonic, encoding in re.findall(r"^\s*(\w+).*encoding: \[(.*)\]", output, re.M):
        word = int.from_bytes(
            bytes.fromhex(encoding.replace("0x", "").replace(",", ""))[:4], "little"
        )
        if word and f"{word:032b}".startswith(form.prefix):
            yield word >> form.opcode_shift & (1 << form.opcode_bits) - 1, role_of(mnemonic)


def table_text():
    lines = [
        '"""The role of each AMD opcode. tests/support/amd_opcode_table.py writes this file."""'
    ]
    lines += ["", "# By generation: a format, then each role with its opcodes.", "OPCODES = {"]
    for generation, processors in PROCESSORS.items():
        words = []
        for form in formats_of(generation):
            if form.name == "VOPD":
                continue
            found = dict(pair for each in processors.split() for pair in roles(each, form))
            words.append(form.name)
            for role in sorted(set(found.values()) - {"other"}):
                codes = " ".join(str(code) for code in sorted(found) if found[code] == role)
                spans = []
                for code in map(int, codes.split()):
                    if spans and spans[-1][1] == code - 1:
                        spans[-1][1] = code
                    else:
                        spans.append([code, code])
                words += [role, *(f"{a}-{b}" if b > a else str(a) for a, b in spans)]
        body = textwrap.wrap(" ".join(words), 92, break_on_hyphens=False)
        lines += [f'    {generation}: """', *(" " * 8 + line for line in body), '    """,']
    return "\n".join([*lines, "}", ""])


if __name__ == "__main__":
    print(table_text(), end="")
