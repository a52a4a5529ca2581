"""What `launchcfg profile --confirm` finds in a list of programs, and whether they stay right.

    python -m benchmarks.profile_programs COMMANDS.txt [FOLDER]

Each line of the file is a command. A program's own check is its exit status, and the lines in which
it says PASS or FAIL, or counts mismatches. The folder gets each profile's JSON and output.
"""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from launchcfg.reports.terminal import table

VERDICT = re.compile(r"PASS|FAIL|Non-Matching.*|^right$|^wrong$", re.MULTILINE)


def row(command: str, folder: Path | None) -> tuple[object, ...]:
    words = shlex.split(command)
    name = Path(words[-1] if "python" in words[0] else words[0]).name
    began = time.monotonic()
    ended = subprocess.run(
        [sys.executable, "-m", "launchcfg", "profile", "--confirm", "--json", "--", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - began
    if folder:
        (folder / f"{name}.json").write_text(ended.stdout)
        (folder / f"{name}.log").write_text(ended.stderr)
    if not ended.stdout:
        return name, *[None] * 6, "no profile", f"{seconds:.0f}"
    found = json.loads(ended.stdout)
    launches = found["launches"]
    total_us = sum(each["total_us"] for each in launches) or 1
    own = [each for each in launches if "library's own" not in (each["reason"] or "")]
    own_us = sum(each["total_us"] for each in own) or 1
    first, _, confirming = ended.stderr.partition("launchcfg: running it with the faster launches")
    is_right = not confirming or VERDICT.findall(first) == VERDICT.findall(confirming)
    is_withdrawn = any("withdrawn" in text for text in found["warnings"])
    return (
        name,
        sum(each["count"] for each in launches),
        f"{sum(each['total_us'] for each in own if each['replayed']) / own_us:.0%}",
        sum(each["best"] is not None for each in launches),
        sum(each["best"] is None and each["measured_gain"] is not None for each in launches),
        f"{found['predicted_saving_us'] / total_us:.1%}",
        f"{(found['measured_saving_us'] or 0) / total_us:.1%}",
        "BROKEN" if is_withdrawn or not is_right else "same",
        f"{seconds:.0f}",
    )


def main() -> None:
    folder = Path(sys.argv[2]) if len(sys.argv) > 2 else None
    commands = filter(str.strip, Path(sys.argv[1]).read_text().splitlines())
    headers = "program", "launches", "replayed", "changed", "dropped"
    headers += "predicted", "measured", "check", "s"
    print(table(headers, [row(command, folder) for command in commands], "<>>>>>><>"))


if __name__ == "__main__":
    main()
