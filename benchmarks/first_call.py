"""What a kernel's first `suggest` costs, which reads its code, by the length of that code.

python -m benchmarks.first_call [BINARY ...]
"""

import lzma
import statistics
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import launchcfg
from launchcfg.traits.reading import program_of, traits_of

CUBINS = Path(__file__).parent / "corpus" / "cubins"
LENGTHS = ((1, 100), (100, 400), (400, 600), (600, 30_000))
ROUNDS = 3


def milliseconds(function, kernel):
    times = []
    for _ in range(ROUNDS):
        copy = replace(kernel)  # It starts with nothing worked out.
        began = time.process_time()
        function(copy)
        times.append(1000 * (time.process_time() - began))
    return min(times)


def main():
    warnings.simplefilter("ignore", launchcfg.LaunchcfgWarning)
    files = sys.argv[1:] or [lzma.decompress(each.read_bytes()) for each in CUBINS.glob("*.xz")]
    rows = []
    for kernel in (kernel for file in files for kernel in launchcfg.kernels(file)):
        if program := program_of(kernel):
            whole = milliseconds(lambda each: launchcfg.suggest(each, 2**20), kernel)
            rows.append((len(program.instructions), whole, whole / milliseconds(traits_of, kernel)))
    print("instructions  kernels  median length  median ms  worst ms  times the traits alone")
    for least, most in LENGTHS:
        if chosen := [row for row in rows if least <= row[0] < most]:
            length, whole, ratio = map(statistics.median, zip(*chosen, strict=True))
            worst = max(row[1] for row in chosen)
            label = f"{least} to {most}"
            print(f"{label:13}{len(chosen):8}{length:15.0f}{whole:11.1f}{worst:10.1f}{ratio:24.1f}")


if __name__ == "__main__":
    main()
