"""What importing launchcfg costs, beside importing NumPy, each in a fresh interpreter.

python -m benchmarks.import_cost [BINARY ...]
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS = 11


def milliseconds(statement):
    program = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return 1000 * float(subprocess.check_output([sys.executable, "-c", program], env=environment))


def main():
    statements = {"import numpy": "import numpy", "import launchcfg": "import launchcfg"}
    for path in map(Path, sys.argv[1:] or (EXAMPLES / "vcopy.hsaco", EXAMPLES / "vcopy.cubin")):
        statements[f"import, load {path.name}, suggest"] = (
            f"import launchcfg; launchcfg.suggest(launchcfg.load({str(path)!r}), 1 << 20)"
        )
    # The first round writes the bytecode, as installing does.
    rounds = [list(map(milliseconds, statements.values())) for _ in range(ROUNDS + 1)][1:]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for label, median in zip(statements, medians, strict=True):
        print(f"{label:40}{median:7.1f} ms{median / medians[0]:7.2f} x")


if __name__ == "__main__":
    main()
