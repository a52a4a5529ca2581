"""Why the ELF reader and the tables are our own: pyelftools and rich on nvjpeg, beside cuobjdump.

    pip install pyelftools && .ci/install-libraries.sh
    python -m benchmarks.libraries_not_used

Each library does only its own part of a listing, which in all may take 5 times cuobjdump's time.
"""

import io
import subprocess
import timeit

from elftools.elf.elffile import ELFFile
from rich.console import Console
from rich.table import Table

from launchcfg import kernels
from tests.support.libraries import NVJPEG
from tests.support.oracles import need_program


def read_sections_and_symbols(cubins):
    for cubin in cubins:
        elf = ELFFile(io.BytesIO(cubin))
        list(elf.iter_sections())
        list(elf.get_section_by_name(".symtab").iter_symbols())


def lay_out(builds):
    table = Table("kernel", "target", "regs", "shared", "scratch")
    for each in builds:
        row = each.name, each.target, each.registers, each.shared_bytes, each.scratch_bytes
        table.add_row(*map(str, row))
    Console(file=io.StringIO(), width=80).print(table)


def main():
    builds = kernels(NVJPEG)
    cubins = {each.image.read() for each in builds}
    command = [need_program("cuobjdump"), "-res-usage", NVJPEG]
    jobs = {
        "cuobjdump": lambda: subprocess.run(command, capture_output=True, check=True),
        "pyelftools": lambda: read_sections_and_symbols(cubins),
        "rich": lambda: lay_out(builds),
    }
    seconds = {name: min(timeit.repeat(job, number=1, repeat=3)) for name, job in jobs.items()}
    for name, taken in seconds.items():
        print(f"{name:11}{taken:6.3f} s {taken / seconds['cuobjdump']:5.1f} x")


if __name__ == "__main__":
    main()
