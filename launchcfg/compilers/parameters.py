"""How a parameter's value reaches a source: as a macro, a template argument or a register cap."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from launchcfg.binaries.text import text_bytes
from launchcfg.compilers.flags import parse_flags
from launchcfg.compilers.includes import texts_of
from launchcfg.compilers.job import label_of
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError

_WORD = re.compile(r"[A-Za-z_]\w*")
_COMMENT_OR_TEXT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"', re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)(.*)", re.MULTILINE)
_NAME_ALONE = re.compile(r"#[ \t]*(?:(?:el)?ifn?def|define|undef)[ \t]+\w+|\bdefined\b[ \t(]*\w+")
_BRACE = re.compile(r"(?:\bnamespace\s+([\w:]+)\s*)?\{|\}")
# A `<` is a template's only after a name, and `<<` and `<=` never are.
_BRACKET_OR_COMMA = re.compile(r"\w\s*<(?![<=])|[(){}>,]")
_TEMPLATE = re.compile(r"\btemplate\s*<((?:[^<>;{]|<[^<>;{]*+>)*+)>([^;{]*+)")
_ATTRIBUTE = re.compile(r"\b__\w+__\s*\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)")
# LLVM takes `amdgpu_num_vgpr` twice over where VGPRs and AGPRs share one file (GCNSubtarget.cpp).
_UNIFIED_REGISTERS = re.compile(r"gfx9(0a|[45]\w)")


class ParameterizedSource:
    def __init__(self, source: Source, kernel_name: str | None, names: Collection[str]) -> None:
        """`kernel_name` may have some of `names` among its template arguments: `gemm<TILE>`."""
        self._source = source
        self._flags = parse_flags(source.options, None)
        is_text = source.language not in ("ptx", "spirv")
        texts, self._is_complete = texts_of(source) if is_text else ([], True)
        whole = b"\n".join(texts).decode(errors="replace").replace("\\\n", "")
        self._code = _COMMENT_OR_TEXT.sub(" ", whole)
        self._kernel_name = _instance_name(kernel_name, _kernel_templates(self._code), names)
        self._in_name = set(_WORD.findall((self._kernel_name or "").partition("<")[2]))
        # A macro of the same name would turn `template <int TILE>` into `template <int 16>`.
        lists = (split_code(listed) for listed, _ in _TEMPLATE.findall(self._code))
        declared = {_declared_name(each) for listed in lists for each in listed}
        self._not_macros = declared & self._in_name

    def uses(self, name: str) -> bool:
        """False only where that is certain."""
        return self._may_name(name, self._code)

    def uses_value_of(self, name: str) -> bool:
        """False if it at most gives the macro a default, or asks whether it is defined."""
        return self._may_name(name, _NAME_ALONE.sub(" ", self._code))

    def _may_name(self, name: str, code: str) -> bool:
        is_named = re.search(rf"\b{name}\b", " ".join([code, *self._flags.macros]))
        return bool(is_named) or name in self._in_name or not self._is_complete

    def check_settable(self, names: Collection[str]) -> None:
        """A compiler only warns of a second `#define`, and every build would then be the same."""
        label = label_of(self._source)
        given = {word[2:].partition("=")[0] for word in self._flags.macros if word[1] == "D"}
        if twice := sorted(given.intersection(names)):
            raise InputError(f"{twice[0]} is a parameter, and a compiler flag sets it too")
        conditions: list[str] = []
        for directive, rest in _DIRECTIVE.findall(self._code):
            if directive.startswith("if"):
                conditions.append(rest)
            elif directive == "endif":
                del conditions[-1:]
            elif directive == "define" and (name := _first_word(rest)) in names:
                is_guarded = {*names, *given} & set(_WORD.findall(" ".join(conditions)))
                if not is_guarded:
                    raise InputError(
                        f"{label} defines {name} itself, which would override the parameter: "
                        f"put that line between `#ifndef {name}` and `#endif`"
                    )

    def with_values(self, values: Mapping[str, Any]) -> tuple[Source, str | None]:
        """The source to compile, and the kernel's name in it."""
        texts = {name: _as_macro(value) for name, value in values.items()}
        macros = [f"-D{name}={texts[name]}" for name in texts if name not in self._not_macros]
        texts |= {name: str(value).lower() for name, value in values.items() if type(value) is bool}
        name = self._kernel_name
        if name is not None:
            function, bracket, arguments = name.partition("<")
            name = function + bracket + _WORD.sub(lambda it: texts.get(it[0], it[0]), arguments)
        return self._source.with_flags(macros), name


def split_code(text: str) -> list[str]:
    """At the commas that are not those of a call's or a template's arguments."""
    opened: list[tuple[str, int]] = []
    commas: list[int] = []
    for mark in _BRACKET_OR_COMMA.finditer(text):
        sign = mark[0][-1]
        if sign == ",":
            commas.append(mark.start())
        elif sign in "<({":
            opened.append((sign, len(commas)))
        elif opened and (sign != ">" or opened[-1][0] == "<"):
            # A `<` that is still open inside round brackets was a comparison.
            while sign != ">" and len(opened) > 1 and opened[-1][0] == "<":
                opened.pop()
            del commas[opened.pop()[1] :]
    return [text[start + 1 : end] for start, end in pairwise([-1, *commas, len(text)])]


def _as_macro(value: Any) -> str:
    # The preprocessor of OpenCL C takes `true` for 0.
    return str(int(value) if isinstance(value, bool) else value)


def with_register_cap(source: Source, device: Device, cap: int) -> Source:
    if device.vendor == "nvidia" and source.language in ("cuda", "ptx"):
        return source.with_flags([f"--maxrregcount={cap}"])
    if device.vendor == "nvidia" and source.language == "opencl":
        return source.with_flags([f"-cl-nv-maxrregcount={cap}"])
    if device.vendor == "amd" and source.language == "hip":
        capped = f"__global__ {amd_register_cap(device, cap)}".encode()
        return replace(
            source, content=re.sub(rb"\b__global__\b", capped, text_bytes(source.content))
        )
    raise InputError(
        f"max_registers is for CUDA, PTX and OpenCL C on NVIDIA GPUs and for HIP, and not for "
        f"{label_of(source)} on {device.name}"
    )


def amd_register_cap(device: Device, cap: int) -> str:
    """The kernel's attribute, since clang has no flag for it."""
    count = cap // 2 if _UNIFIED_REGISTERS.fullmatch(device.target or "") else cap
    return f"__attribute__((amdgpu_num_vgpr({count})))"


def _kernel_templates(code: str) -> dict[str, list[str]]:
    """The declarations of each one's parameters, by its name with its namespaces."""
    kernels = {}
    for template in _TEMPLATE.finditer(code):
        function = re.search(r"(\w+)\s*\(", _ATTRIBUTE.sub(" ", template[2]))
        if function and "__global__" in template[2]:
            scopes: list[str | None] = []
            for brace in _BRACE.finditer(code, 0, template.start()):
                scopes = scopes[:-1] if brace[0] == "}" else [*scopes, brace[1]]
            kernels["::".join([*filter(None, scopes), function[1]])] = split_code(template[1])
    return kernels


def _instance_name(
    name: str | None, kernels: Mapping[str, list[str]], names: Collection[str]
) -> str | None:
    """Where a kernel's own template parameters are tuned, its name need not list them."""
    function, bracket, given = (name or "").partition("<")
    fitting = [each for each in kernels if f"::{each}".endswith(f"::{function}") or not function]
    chosen = fitting[0] if len(fitting) == 1 else function
    if bracket:
        return chosen + bracket + given
    listed = kernels.get(chosen, [])
    tuned = [at for at, each in enumerate(listed) if _declared_name(each) in names]
    if not tuned:
        return name
    arguments = []
    for each in listed[: tuned[-1] + 1]:
        own, default = _declared_name(each), each.partition("=")[2].strip()
        if not (own in names or default):
            raise InputError(
                f"the template parameter {own} of {chosen} has no value: make it a parameter, or "
                f"give it in the kernel's name, as in 'gemm<float, TILE>'"
            )
        arguments.append(own if own in names else default)
    return f"{chosen}<{', '.join(arguments)}>"


def _declared_name(declaration: str) -> str:
    words: list[str] = _WORD.findall(declaration.partition("=")[0])
    return words[-1] if words else ""


def _first_word(text: str) -> str:
    return match[0] if (match := _WORD.search(text)) else ""
