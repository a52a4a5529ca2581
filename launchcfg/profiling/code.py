"""From a module that the tracer saved to the kernel that was launched."""

import dataclasses
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from launchcfg.binaries.reading import read_contents
from launchcfg.binaries.variables import variables_of
from launchcfg.catalog.compatibility import kernel_fit
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.kernel_text import KernelText, read_kernel_text
from launchcfg.profiling.snapshot import Code
from launchcfg.traits.blocks.constraints import BlockConstraints
from launchcfg.traits.reading import constraints_of

BuildSource = Callable[[Source], list[Kernel]]


def kernels_in(
    code: Code, folder: Path, symbols: Collection[str], device: Device, build: BuildSource
) -> dict[str, Kernel]:
    """The named kernels, as built for the device. Raises `InputError` if the code is unreadable."""
    if code.format == "binary":
        found = read_contents(folder / code.file, wants_name=symbols.__contains__).kernels
        fitting = [(fit, each) for each in found if (fit := kernel_fit(each, device)) is not None]
        found = [each for _, each in sorted(fitting, key=lambda pair: pair[0], reverse=True)]
    else:
        found = build(source_of(code, folder))
    return {kernel.name: kernel for kernel in found if kernel.name and kernel.name in symbols}


def source_of(code: Code, folder: Path) -> Source:
    words = [word.replace('"', "") for word in re.findall(r'(?:[^\s"]|"[^"]*")+', code.options)]
    for at, word in enumerate(words):
        if at and words[at - 1] == "-I":
            words[at] = os.path.join(code.folder, word)
        elif word.startswith("-I") and word[2:]:
            words[at] = "-I" + os.path.join(code.folder, word[2:])
    try:
        content = (folder / code.file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    source = Source(language="opencl", content=content, options=(*words, f"-I{code.folder}"))
    return dataclasses.replace(source, language="spirv") if code.format == "spirv" else source


def variables_to_save(kernel: Kernel) -> list[str]:
    """Not those that the loader fills with addresses, which differ from process to process."""
    return [each.symbol for each in variables_of(kernel) if not each.holds_addresses]


def constraints_for(kernel: Kernel, code: Code, folder: Path) -> BlockConstraints:
    """Where there is no machine code to read, the source may still say something."""
    found, text = constraints_of(kernel), _text_of(kernel, code, folder)
    if text is None:
        return found
    if not text.may_have_barrier:
        found = dataclasses.replace(found, may_have_barrier=False)
    if found.is_read:
        return found
    has_shared = kernel.shared_bytes or any(p.kind == "shared" for p in kernel.parameters or ())
    if text.has_barrier and not has_shared:
        return dataclasses.replace(found, unsettled="its barrier can only order global memory")
    if text.prints and text.may_see_its_block:
        return dataclasses.replace(found, unsettled="what it prints cannot be compared")
    return found


def may_see_its_block(kernel: Kernel, code: Code, folder: Path) -> bool:
    text = _text_of(kernel, code, folder)
    return text is None or text.may_see_its_block


def _text_of(kernel: Kernel, code: Code, folder: Path) -> KernelText | None:
    if code.format != "source":
        return None
    return read_kernel_text(kernel.name or "", source_of(code, folder))
