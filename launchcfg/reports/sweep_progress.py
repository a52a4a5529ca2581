"""A sweep's progress bar, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[str, int, int], None]]:
    """Give a function of the stage, the steps done and all steps. By default, on a terminal."""
    if not (sys.stderr is not None and sys.stderr.isatty() if wanted is None else wanted):
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("preparing", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total + 1
        )
