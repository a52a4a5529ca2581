"""AMD assembly, as `clang -S` and `--save-temps` write it: kernel descriptors and metadata.

Source: LLVM's AMDGPUUsage, "Code Object V3 and Above Directives".
"""

import re
import struct
from dataclasses import dataclass, field, replace
from typing import Any

from launchcfg.binaries import amd_targets, hsaco
from launchcfg.binaries.log_lines import Findings, marked_lines, named
from launchcfg.binaries.plain_yaml import parse_plain_yaml
from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up, round_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import NO_BOUNDS

_MARKER = re.compile(
    r"\.(amdgcn_target|amdhsa_\w++|end_amdhsa_kernel|(?:end_)?amdgpu_metadata|amd_kernel_code_t)"
    r"(?!\S)|; (?:Total)?(Num[SV]gprs|SGPRBlocks):"
)
_TARGET = re.compile(r'"amdg[^"]{0,60}?-(gfx[0-9a-z-]{1,20})([:+][^"]{0,60})?"')
_COMMENT = re.compile(r"//|;|/\*")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,9}|0x[0-9a-fA-F]{1,8}")
# Where clang cannot add up a call graph yet, it writes an expression that ends in the padding.
_PADDED_EXPRESSION = re.compile(r"max\(.*, 1, ([0-9]{1,4})\)")
_TEXT_KEYS = (".name", ".symbol", ".type_name")
_TRUTHS = {"true": True, "false": False}
_V3_METADATA = [1, 0]
_DESCRIPTOR = struct.Struct("<48xI12x")


@dataclass
class _Descriptor:
    line: int
    values: dict[str, str] = field(default_factory=dict)
    """Its directives without `.amdhsa_`, and the counts in the comments after it."""
    is_closed: bool = False

    def number(self, key: str) -> int | None:
        value = self.values.get(key, "")
        return int(value, 0) if _NUMBER.fullmatch(value) else None


@dataclass
class _Module:
    line: int
    target: str | None = None
    settings: str = ""
    descriptors: dict[str, _Descriptor] = field(default_factory=dict)
    metadata: str | None = None


def read_amd_assembly(text: str) -> Findings:
    """A file for several targets has one module after another."""
    findings = Findings()
    for module in _modules(text):
        if module.metadata is None and not module.descriptors:
            continue
        try:
            findings.kernels += _from_metadata(module)
        except InputError as error:
            findings.problems.append((module.line, str(error)))
            for name, descriptor in module.descriptors.items():
                if descriptor.is_closed:
                    findings.kernels.append((descriptor.line, _from_descriptor(name, module)))
                else:
                    findings.problems.append((descriptor.line, f"truncated: {named(name)}"))
    return findings


def _modules(text: str) -> list[_Module]:
    modules = [_Module(1)]
    descriptor, metadata_start = _Descriptor(0), None
    for line in marked_lines(text, _MARKER):
        module, directive = modules[-1], line.marker[1]
        value = _COMMENT.split(line.after, 1)[0].strip()
        if directive is None:
            # Device functions have these comments too, so only the first after a descriptor count.
            if descriptor.is_closed and line.is_whole:
                descriptor.values.setdefault(line.marker[0].strip("; :"), value)
        elif ";" in line.before:
            continue
        elif directive == "amdgcn_target" and (found := _TARGET.match(value)):
            modules.append(_Module(line.number, found[1], found[2] or ""))
        elif directive == "amd_kernel_code_t":
            raise InputError(
                "assembly for AMD code object v2, which is not supported: rebuild with "
                "-mcode-object-version=4 or later"
            )
        elif directive == "amdhsa_kernel":
            descriptor = module.descriptors[value.strip('"')] = _Descriptor(line.number)
        elif directive == "end_amdhsa_kernel":
            descriptor.is_closed = True
        elif directive == "amdgpu_metadata":
            metadata_start = line.marker.end()
        elif directive == "end_amdgpu_metadata" and metadata_start is not None:
            module.metadata = _unprefixed(text[metadata_start : line.marker.start()])
            metadata_start = None
        elif not descriptor.is_closed:
            descriptor.values[directive.removeprefix("amdhsa_")] = value
    return modules


def _unprefixed(block: str) -> str:
    """YAML counts its indents, so what a log put before the opening `---` comes off every line."""
    lines = block.split("\n")[1:-1]
    opening = next((line.rstrip() for line in lines if line.strip()), "")
    prefix = opening.removesuffix("---")
    if prefix == opening or not prefix:
        return "\n".join(lines)
    like_it = re.compile(r" *+\d++".join(map(re.escape, re.split(r" *\d+", prefix[:200]))))
    return "\n".join(line[found.end() :] for line in lines if (found := like_it.match(line)))


def _from_metadata(module: _Module) -> list[tuple[int, Kernel]]:
    if module.metadata is None:
        raise InputError("truncated: the assembly has no whole .amdgpu_metadata block")
    metadata = _typed(parse_plain_yaml(module.metadata.encode(), "its metadata"))
    try:
        if module.target is None:
            found = _TARGET.match(f'"{metadata.get("amdhsa.target")}"')
            if found is None:
                raise InputError("truncated: the assembly has no .amdgcn_target")
            module.target, module.settings = found[1], found[2] or ""
        features = _features(module, is_v3=metadata.get("amdhsa.version") == _V3_METADATA)
        entries = {each[".symbol"].removesuffix(".kd"): each for each in metadata["amdhsa.kernels"]}
        if missing := module.descriptors.keys() - entries.keys():
            raise InputError(f"corrupt: its metadata lacks {named(min(missing))}")
        kernels = []
        for name, entry in entries.items():
            if entry.get(".kind", "normal") == "normal":
                descriptor = module.descriptors.get(name, _Descriptor(module.line))
                encoded = _encoded(descriptor, module.target, entry)
                kernel = hsaco.kernel_of(entry, module.target, features, encoded, None, False)
                kernels.append((descriptor.line, kernel))
    except KeyError as error:
        raise InputError(f"corrupt: its metadata lacks {error}") from None
    except (TypeError, AttributeError):
        raise InputError("corrupt: its metadata has a field of the wrong type") from None
    return kernels


def _typed(value: Any, key: str = "") -> Any:
    """Give the scalars the types that they have in a code object's MessagePack."""
    if isinstance(value, dict):
        return {name: _typed(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if key in _TEXT_KEYS:
        return value
    return int(value, 0) if _NUMBER.fullmatch(value) else _TRUTHS.get(value, value)


def _features(module: _Module, *, is_v3: bool) -> tuple[str, ...]:
    """From `:sramecc+:xnack-`, or from v3's `+xnack+sram-ecc`, which lists those that are on."""
    if is_v3 or module.settings.startswith("+"):
        settings = (("sramecc", amd_targets.V3_SRAMECC), ("xnack", amd_targets.V3_XNACK))
        return tuple(
            name + ("+" if name in module.settings.replace("-", "") else "-")
            for name, processors in settings
            if (module.target or "").startswith(processors)
        )
    return tuple(sorted(filter(None, module.settings.split(":"))))


def _encoded(descriptor: _Descriptor, target: str, entry: dict[str, Any]) -> memoryview | None:
    """The descriptor as the assembler writes it, as far as the code object's reader looks."""
    registers = descriptor.number("next_free_vgpr")
    if padded := _PADDED_EXPRESSION.fullmatch(descriptor.values.get("next_free_vgpr", "")):
        registers = max(int(padded[1]), entry[".vgpr_count"])
    if registers is None or not descriptor.is_closed:
        return None
    unit = amd_targets.register_encoding_unit(target, entry[".wavefront_size"])
    steps = min(divide_up(max(registers, 1), unit) - 1, 0x3F)
    wgp_mode = descriptor.number("workgroup_processor_mode") != 0
    scalar_steps = min(descriptor.number("SGPRBlocks") or 0, 0xF)
    return memoryview(_DESCRIPTOR.pack(wgp_mode << 29 | scalar_steps << 6 | steps))


def _from_descriptor(name: str, module: _Module) -> Kernel:
    """What can be said with no metadata."""
    descriptor = module.descriptors[name]
    allocated = descriptor.number("next_free_vgpr")
    used = descriptor.number("TotalNumVgprs")
    if used is None and "accum_offset" not in descriptor.values:
        used = descriptor.number("NumVgprs")
    is_padded = used is not None and allocated is not None and allocated > round_up(used or 1, 4)
    kernel = Kernel(
        name=name,
        target=module.target,
        features=_features(module, is_v3=False),
        registers=allocated if used is None else used,
        allocated_registers=allocated if is_padded else None,
        scalar_registers=descriptor.number("TotalNumSgprs") or descriptor.number("NumSgprs"),
        shared_bytes=descriptor.number("group_segment_fixed_size"),
        scratch_bytes=descriptor.number("private_segment_fixed_size"),
        notes=(NO_BOUNDS,),
    )
    if (wave32 := descriptor.number("wavefront_size32")) is not None:
        kernel = replace(kernel, wave_size=32 if wave32 else 64)
    if (wgp_mode := descriptor.number("workgroup_processor_mode")) is not None:
        kernel = replace(kernel, wgp_mode=bool(wgp_mode))
    return kernel
