"""`Sweep`: what `sweep` returns."""

import os
from typing import TYPE_CHECKING, Any, Self

from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sweeps.result import Result, Roofline, Trial
from launchcfg.worker.messages import Copies

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Sweep:
    """The timed launches of one kernel on one device. Print it for the table."""

    def __init__(self, result: Result) -> None:
        """Private: `sweep` and `Sweep.load` make these."""
        self._result = result

    @property
    def best(self) -> Launch[Any] | None:
        """The baseline or else the suggestion, unless clearly beaten. If `None`, see `warnings`."""
        return self._result.best.launch if self._result.best else None

    @property
    def best_parameters(self) -> dict[str, Any]:
        """The values that `best` was built with. Empty if there are none, or no `best`."""
        return dict(self._result.best.parameters) if self._result.best else {}

    @property
    def held(self) -> Trial | None:
        """A trial that beats `best` by holding fewer blocks on each SM. Print the sweep for how."""
        return self._result.held

    @property
    def ties(self) -> tuple[Launch[Any], ...]:
        """The other launches that cannot be told from the fastest, fastest first."""
        return tuple(trial.launch for trial in self._result.ties)

    @property
    def suggested(self) -> Launch[Any]:
        """What `suggest` answers with no stored result."""
        return self._result.suggested.launch

    @property
    def baseline(self) -> Launch[Any] | None:
        """The launch with the block that was given as `baseline`."""
        return self._result.baseline.launch if self._result.baseline else None

    @property
    def trials(self) -> tuple[Trial, ...]:
        """Every launch that was tried: by block size, or with parameters, in the order of trial."""
        return self._result.trials

    @property
    def warnings(self) -> tuple[str, ...]:
        """What to know before trusting the result. With no `best`, the first one says why."""
        return self._result.warnings

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C cut it short."""
        return self._result.stopped == "interrupted"

    @property
    def kernel(self) -> Kernel:
        return self._result.kernel

    @property
    def device(self) -> Device:
        return self._result.device

    @property
    def n(self) -> int | tuple[int, ...]:
        return self._result.n

    @property
    def copies(self) -> Copies | None:
        """The bytes and time of the copies between host and device."""
        return self._result.copies

    @property
    def roofline(self) -> Roofline | None:
        """The rates and the device's ceilings, if `sweep` was given `bytes` or `flops`."""
        return self._result.roofline

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the versioned JSON that `launchcfg report` reads, atomically."""
        from launchcfg.reports.sweep_document import save_result

        save_result(self._result, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved result. This needs no GPU software."""
        from launchcfg.reports.sweep_document import load_result

        return cls(load_result(os.fspath(path)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw time against block size, as a heat map in 2-D. This needs the `[report]` extra."""
        from launchcfg.reports.sweep_plot import plot_result

        return plot_result(self._result, ax)

    def _repr_html_(self) -> str:
        from launchcfg.reports.sweep_html import sweep_cell

        return sweep_cell(self._result)

    def __str__(self) -> str:
        from launchcfg.reports.sweep_table import sweep_text

        return sweep_text(self._result)

    def __repr__(self) -> str:
        return (
            f"Sweep({self.kernel.name!r}, n={self.n}, best={self.best}, {len(self.trials)} trials)"
        )
