"""What the tracer is to do at a launch, as the lines that `launches.c` reads."""

import re
from collections.abc import Sequence

from launchcfg.model.errors import InputError
from launchcfg.profiling.geometry import Geometry
from launchcfg.profiling.result import ProfiledLaunch

DIGEST = re.compile(r"[0-9a-f]{32}")


def change_rule(launch: ProfiledLaunch) -> str:
    assert launch.best is not None
    return _line("change", launch, Geometry.of(launch.best, launch.runtime).words())


def snapshot_rule(
    launch: ProfiledLaunch,
    *,
    number: int,
    ordinal: int,
    parameters: Sequence[tuple[int, int]],
    variables: Sequence[str],
) -> str:
    """`ordinal` counts this launch's occurrences from 0. A parameter is its offset and size."""
    layout = [value for parameter in parameters for value in parameter]
    counts = len(parameters), len(variables)
    return _line("snapshot", launch, [number, ordinal, *counts, *layout, *variables])


def _line(action: str, launch: ProfiledLaunch, rest: Sequence[object]) -> str:
    if not DIGEST.fullmatch(launch.code or "") or launch.symbol.split() != [launch.symbol]:
        raise InputError(f"the profile is damaged: it does not name the code of {launch.kernel}")
    sizes = Geometry.of(launch, launch.runtime).words()
    return " ".join(map(str, (action, launch.code, launch.symbol, *sizes, *rest))) + "\n"
