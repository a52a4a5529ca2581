"""The files under a folder, at any depth."""

import os
import stat
from collections.abc import Callable, Iterator

# Other hidden folders are version control and environments. libtool keeps its real output here.
_HIDDEN_BUILD_FOLDER = ".libs"


def files_under(
    path: str, report: Callable[[str, str], None], matters: Callable[[str], bool]
) -> Iterator[str]:
    """Yield each file once, in name order, following links.

    `report` gets the path and the problem of a folder that cannot be read, and likewise of a file
    or link whose name `matters`.
    """
    # A link to a folder above this one would bring in everything that lies beside it.
    above = os.path.realpath(path)
    waiting, seen = [(path, above)], {above}
    while (above := os.path.dirname(above)) not in seen:
        seen.add(above)
    while waiting:
        folder, real_folder = waiting.pop()
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            report(folder, f"cannot be read: {error.strerror}")
            continue
        folders = []
        for name in names:
            inner, real = os.path.join(folder, name), os.path.join(real_folder, name)
            is_link = os.path.islink(inner)
            try:
                mode = os.stat(inner).st_mode
            except OSError as error:
                if matters(name):
                    what = "a link to a file that cannot be read" if is_link else "cannot be read"
                    report(inner, f"{what}: {error.strerror}")
                continue
            real = os.path.realpath(real) if is_link else real
            is_hidden = name.startswith(".") and name != _HIDDEN_BUILD_FOLDER
            if real in seen or (is_hidden and stat.S_ISDIR(mode)):
                continue
            seen.add(real)
            if stat.S_ISDIR(mode):
                folders.append((inner, real))
            elif stat.S_ISREG(mode):
                yield inner
        waiting += reversed(folders)
