"""Which AMD processor a code object is for, from its ELF header.

Source: LLVM's AMDGPUUsage, "ELF Code Object", and `EF_AMDGPU_MACH` in llvm/BinaryFormat/ELF.h.
"""

from launchcfg.binaries.elf import Elf

# fmt: off
PROCESSORS = {
    0x20: "gfx600", 0x21: "gfx601", 0x3A: "gfx602",
    0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703", 0x26: "gfx704", 0x3B: "gfx705",
    0x28: "gfx801", 0x29: "gfx802", 0x2A: "gfx803", 0x3C: "gfx805", 0x2B: "gfx810",
    0x2C: "gfx900", 0x2D: "gfx902", 0x2E: "gfx904", 0x2F: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
    0x3F: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4B: "gfx941", 0x4C: "gfx942", 0x4F: "gfx950",
    0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013",
    0x36: "gfx1030", 0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3E: "gfx1034",
    0x3D: "gfx1035", 0x45: "gfx1036",
    0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103",
    0x43: "gfx1150", 0x4A: "gfx1151", 0x55: "gfx1152", 0x58: "gfx1153", 0x57: "gfx1154",
    0x5D: "gfx1170", 0x5E: "gfx1171", 0x5C: "gfx1172",
    0x48: "gfx1200", 0x4E: "gfx1201", 0x49: "gfx1250", 0x5A: "gfx1251", 0x50: "gfx1310",
    0x51: "gfx9-generic", 0x5F: "gfx9-4-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic",
    0x54: "gfx11-generic", 0x62: "gfx11-7-generic", 0x59: "gfx12-generic",
    0x5B: "gfx12-5-generic", 0x63: "gfx13-generic",
}
# fmt: on

_ABI_V3 = 1
V3_XNACK = ("gfx801", "gfx810", "gfx9", "gfx101")
V3_SRAMECC = ("gfx906", "gfx908", "gfx90a", "gfx94")
_SETTINGS = {2: "-", 3: "+"}  # 0 is "unsupported" and 1 is "any".


def insisted_features(elf: Elf, target: str) -> tuple[str, ...]:
    """The settings that a device must have, in the order of a target ID."""
    if elf.abi_version == _ABI_V3:
        # v3 has one bit each and no "any": the runtime takes a clear bit as "off".
        bits = (("sramecc", 0x200, V3_SRAMECC), ("xnack", 0x100, V3_XNACK))
        return tuple(
            name + ("+" if elf.flags & bit else "-")
            for name, bit, processors in bits
            if target.startswith(processors)
        )
    settings = (("sramecc", elf.flags >> 10 & 3), ("xnack", elf.flags >> 8 & 3))
    return tuple(name + _SETTINGS[setting] for name, setting in settings if setting in _SETTINGS)


def has_workgroup_processors(target: str) -> bool:
    return target.startswith(("gfx10", "gfx11", "gfx120", "gfx12-generic", "gfx13"))


def encodes_scalar_registers(target: str) -> bool:
    """From gfx10 every wave gets all the SGPRs, and the descriptor does not count them."""
    return not target.startswith("gfx1")


def register_encoding_unit(target: str, wave_size: int | None) -> int:
    """The VGPRs per step of the descriptor's count, which is not the allocation granule."""
    if target.startswith(("gfx125", "gfx12-5")):
        return 16
    if wave_size == 32 or target.startswith(("gfx90a", "gfx94", "gfx95", "gfx9-4")):
        return 8
    return 4
