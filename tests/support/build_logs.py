"""Reading compilers' logs, and comparing them with the binaries of the same compile."""

import dataclasses

from launchcfg.binaries.reading import read_contents
from launchcfg.model.errors import InputError
from tests.support.fixtures import FIXTURES

LOGS = FIXTURES / "logs"

PTXAS_FIELDS = ("target", "registers", "shared_bytes", "scratch_bytes", "barriers", "wave_size")
REMARK_FIELDS = ("registers", "scalar_registers", "shared_bytes", "scratch_bytes", "spill_bytes")


def read_text(text):
    """The kernels and the problems, also where there are only problems."""
    try:
        contents = read_contents(text.encode())
    except InputError as error:
        return [], [str(error)]
    return contents.kernels, contents.problems


def figures(source, names, **filters):
    contents = read_contents(source, **filters)
    assert contents.kernels and not contents.problems
    return sorted(
        ((kernel.name, *(getattr(kernel, name) for name in names)) for kernel in contents.kernels),
        key=str,
    )


def without_code(source):
    return [dataclasses.replace(kernel, image=None) for kernel in read_contents(source).kernels]


def ptxas_log(folder, file_name="build.log", /, **kernels):
    """Write what ptxas would for kernels of these names, each with the figures that differ."""
    path = folder / file_name
    path.write_text("".join(_ptxas_entry(name, **given) for name, given in kernels.items()))
    return path


def _ptxas_entry(name, target="sm_80", registers=16, shared=0, scratch=0):
    return (
        f"ptxas info    : Compiling entry function '{name}' for '{target}'\n"
        f"ptxas info    : Function properties for {name}\n"
        f"    {scratch} bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        f"ptxas info    : Used {registers} registers, {shared} bytes smem, 360 bytes cmem[0]\n"
    )
