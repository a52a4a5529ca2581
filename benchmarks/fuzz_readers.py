"""Coverage-guided fuzzing of the readers, starting from the fixtures. Needs `pip install atheris`.

python -m benchmarks.fuzz_readers -max_total_time=600 [more of libFuzzer's flags]

It stops at the first input that raises anything but a LaunchcfgError, takes over 5 seconds or
allocates over 600 MB, and saves that input in the current folder.
"""

import shutil
import sys
import tempfile

import atheris

with atheris.instrument_imports(include=["launchcfg"]):
    from tests.support.fuzzing import read_everything

from tests.support.fixtures import FIXTURES, all_fixtures

# Mutations of a large file mostly land in machine code, which the readers do not look at.
MAX_SEED_BYTES = 45_000


def main():
    with tempfile.TemporaryDirectory(prefix="launchcfg-fuzz-") as corpus:
        for path in [*all_fixtures(), *FIXTURES.glob("sources/*.c[lu]")]:
            if path.stat().st_size <= MAX_SEED_BYTES:
                shutil.copy(path, f"{corpus}/{path.parent.name}-{path.name}")
        limits = ["-timeout=5", "-malloc_limit_mb=600", "-rss_limit_mb=1000"]
        atheris.LaunchSpec([sys.argv[0], *limits, *sys.argv[1:], corpus], read_everything)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
