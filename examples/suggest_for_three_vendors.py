"""Size one copy kernel for an AMD, an NVIDIA and an Intel GPU, with none of them attached."""

from pathlib import Path

from launchcfg import load, suggest

HERE = Path(__file__).parent

for file, device in [
    ("vcopy.hsaco", "MI250X"),
    ("vcopy.cubin", "H100"),
    ("vcopy.zebin", "UHD 630"),
]:
    kernel = load(HERE / file)
    for n in (4_000, 30_000_000):
        threads, blocks = suggest(kernel, n, device=device)
        print(f"{file:12} on {device:8} n = {n:<9} {threads:5} threads {blocks:7} blocks")
