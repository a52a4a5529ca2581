"""Writes the two tables of AMD opcodes from LLVM's disassembler.

python -m tests.support.amd_opcode_table roles > launchcfg/traits/amd_opcodes.py
python -m tests.support.amd_opcode_table operations > launchcfg/traits/blocks/amd_operations.py
"""

import re
import subprocess
import sys
import textwrap
from functools import cache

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


# What each mnemonic computes exactly, as a replacement for the first pattern that matches it all.
OPERATIONS = {
    r"[sv]_movk?_[bi]32|v_readfirstlane_b32": "move",
    r"[sv]_mov_b64": "move_pair",
    r"v_(pk_mov|readlane|writelane|accvgpr_read|accvgpr_write|swap)(_b32)?": r"\1",
    r"v_(add|sub|subrev)_co_u32": r"\1_carry_out",
    r"[sv]_(add|sub|subrev)_co_ci_u32": r"\1_carry_in",
    r"[sv]_(add|sub)[cb](rev)?(_co)?_u32": r"\1\2_carry_in",
    r"[sv]_(add|sub|subrev)k?(_co|_nc)?_[iu](32|64)": r"\1",
    r"[sv]_mulk?(_lo)?_[iu](32|64)(_[iu]24)?": "mul",
    r"v_mad_[iu]32_[iu]24": "mad",
    r"v_mad(_co)?_([iu])64_[iu]32": r"mad_wide_\2",
    r"[sv]_(mul_hi|min|max|bfe|abs)_([iu])32": r"\1_\2",
    r"v_(min3|max3|med3)_i32": r"\1",
    r"v_(add3|xad|lshl_add|add_lshl|lshl_or|and_or|or3|bfi|alignbit)_[bu](32|64)": r"\1",
    r"s_(lshl[1-4]_add)_u32": r"\1",
    r"[sv]_((lshl|lshr|ashr)(rev)?)_[bi]32": r"\1",
    r"[sv]_((lshl|lshr|ashr)(rev)?)_[bi]64": r"\1_pair",
    r"v_(mov|add|sub|mul|mad|lshlrev|lshrrev|and|or|xor)(_lo|_nc|_legacy)?_[bu]16": r"\1_half",
    r"s_(and|or)(n|_not)(2|1)_b(32|64)": r"\1_not",
    r"s_(and|or)(n2|_not1)_saveexec_b(32|64)": r"\1_not_saveexec",
    r"[sv]_((and|or|xor|nand|nor|xnor|not)(_saveexec)?)_b(32|64)": r"\1",
    r"s_cselect_b(32|64)|v_cndmask_b32": "select",
    r"s_bitcmp([01])_b32": r"bitcmp\1",
    r"s_brev_b32|v_bfrev_b32": "reverse",
    r"s_sext_i32_i16": "sign_extend",
    r"[sv]_(cmpx?)k?_(lg|ne)_[iu](32|64)": r"\1_ne",
    r"[sv]_(cmpx?)k?_eq_[iu](32|64)": r"\1_eq",
    r"[sv]_(cmpx?)k?_(lt|le|gt|ge)_([iu])(32|64)": r"\1_\2_\3",
    r"v_(mbcnt_lo|mbcnt_hi)_u32_b32": r"\1",
    r"v_(fmac|mac|dot\dc)_.*": "accumulate",
    r"v_s?(mfma|wmma).*": "matrix",
    r"v_cvt_f32_[iu]32": "convert",
    r"s_bcnt1_i32_b(32|64)": "count",
    r"s_trap": "trap",
    r"s_cbranch_(scc[01]|vccn?z|execn?z)": r"\1",
    r"ds_(read|load)(2|_2addr)(st64|_stride64)_b(32|64)": r"read2st64_\4",
    r"ds_(write|store)(2|_2addr)(st64|_stride64)_b(32|64)": r"write2st64_\4",
    r"ds_(read|load)(2|_2addr)_b(32|64)": r"read2_\3",
    r"ds_(write|store)(2|_2addr)_b(32|64)": r"write2_\3",
    r"ds_(read|load)_[biu](\d+)(_d16.*)?": r"read_\2",
    r"ds_(write|store)_b(\d+)(_d16.*)?": r"write_\2",
    r"ds_(bpermute|permute|swizzle)_b32": r"\1",
    r"ds_(add|sub|inc|dec|min|max|and|or|xor|cmpst|cmpstore|wrxchg|storexchg)_rtn.*": "atomic_rtn",
    r"ds_(add|sub|inc|dec|min|max|and|or|xor|cmpst|cmpstore)_.*": "atomic",
    r"(flat|global)_atomic_(add|inc)(_u32|_u64|_x2)?": "atomic_add",
}


def role_of(mnemonic):
    return next((role for role, pattern in ROLES.items() if re.match(pattern, mnemonic)), "other")


def operation_of(mnemonic):
    for pattern, name in OPERATIONS.items():
        if found := re.fullmatch(pattern, mnemonic):
            return found.expand(name)
    return "other"


@cache
def mnemonics(processor, form):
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
    found = {}
    for mnemonic, encoding in re.findall(r"^\s*(\w+).*encoding: \[(.*)\]", output, re.M):
        word = int.from_bytes(
            bytes.fromhex(encoding.replace("0x", "").replace(",", ""))[:4], "little"
        )
        if word and f"{word:032b}".startswith(form.prefix):
            opcode = word >> form.opcode_shift & (1 << form.opcode_bits) - 1
            found[opcode] = re.sub(r"_(e32|e64|dpp|sdwa|e64_dpp)$", "", mnemonic)
    return found


TABLES = {"roles": ("role", role_of), "operations": ("operation", operation_of)}


def table_text(table):
    noun, name_of = TABLES[table]
    writer = "tests/support/amd_opcode_table.py"
    lines = [f'"""The {noun} of each AMD opcode. {writer} writes this file."""', ""]
    lines += [f"# By generation: a format, then each {noun} with its opcodes.", "OPCODES = {"]
    for generation, processors in PROCESSORS.items():
        words = []
        for form in formats_of(generation):
            if form.name == "VOPD":
                continue
            found = {
                opcode: name_of(mnemonic)
                for processor in processors.split()
                for opcode, mnemonic in mnemonics(processor, form).items()
            }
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
    print(table_text(sys.argv[1]), end="")
