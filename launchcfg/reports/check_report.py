"""What `check` found, as terminal text and as records for JSON."""

from collections.abc import Sequence
from typing import Any

from launchcfg.model.integers import format_extents
from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.reports.build_names import distinct_names, target_name
from launchcfg.reports.kernel_list import main_limiters, wrapped_name
from launchcfg.reports.kernel_records import occupancy_record
from launchcfg.reports.terminal import counted, paragraph
from launchcfg.sizing.build_checks import Failure, Unreadable, Verdict
from launchcfg.sizing.survey import Surveyed

_MAX_ALIKE_ERRORS = 3
_MAX_SHOWN_ERRORS = 20
_MAX_SHOWN_NAMES = 5
_DETAIL = " " * 6


class VerdictReport:
    def __init__(
        self,
        verdict: Verdict,
        builds: Sequence[Surveyed],
        baseline: Sequence[Surveyed],
        floor: float | None,
        problems: Sequence[str],
    ) -> None:
        self._verdict = verdict
        self._checked = len(builds)
        self._floor = floor
        self._problems = problems
        self._names = {
            id(build): name
            for each in (builds, baseline)
            for build, name in zip(each, distinct_names([b.kernel for b in each]), strict=True)
        }

    @property
    def status(self) -> int:
        """As an exit status. What could not be checked outranks what failed."""
        if self._problems or self._verdict.unreadable:
            return 2
        return 1 if self._verdict.failures else 0

    def text(self) -> str:
        lines = []
        for failure in self._verdict.failures:
            lines.append(wrapped_name(f"FAIL  {self._title(failure.build)}"))
            lines.append(paragraph(self._message(failure), label=_DETAIL))
        for label, builds in (("new", self._verdict.added), ("gone", self._verdict.removed)):
            if builds:
                titles = ", ".join(
                    f"{self._title(each):.100}" for each in builds[:_MAX_SHOWN_NAMES]
                )
                more = len(builds) - _MAX_SHOWN_NAMES
                titles += f" and {more} more" if more > 0 else ""
                lines.append(paragraph(titles, label=label.ljust(len(_DETAIL))))
        return "\n".join((*lines, self._summary()))

    def errors(self) -> list[str]:
        """For standard error, a sentence each."""
        alike: dict[tuple[str, bool], list[Unreadable]] = {}
        for each in self._verdict.unreadable:
            alike.setdefault((each.reason, each.in_baseline), []).append(each)
        errors = [*self._problems]
        for group in alike.values():
            # One cause, such as -rdc, is often every kernel's.
            if len(group) > _MAX_ALIKE_ERRORS:
                errors.append(self._error(group[0], others=len(group) - 1))
            else:
                errors += map(self._error, group)
        unshown = len(errors) - _MAX_SHOWN_ERRORS
        more = [f"and {unshown} more (--json lists all)"] if unshown > 0 else []
        return errors[:_MAX_SHOWN_ERRORS] + more

    def fields(self) -> dict[str, Any]:
        verdict = self._verdict
        errors = [{"name": None, "target": None, "message": each} for each in self._problems]
        errors += [
            {**_identity(each.build), "message": self._error(each)} for each in verdict.unreadable
        ]
        return {
            "passed": self.status == 0,
            "checked": self._checked,
            "compared": verdict.compared,
            "failures": list(map(self._failure_record, verdict.failures)),
            "errors": errors,
            "added": list(map(_identity, verdict.added)),
            "removed": list(map(_identity, verdict.removed)),
        }

    def _failure_record(self, failure: Failure) -> dict[str, Any]:
        occupancy, old = failure.build.occupancy, failure.old and failure.old.occupancy
        return {
            **_identity(failure.build),
            "check": failure.check,
            "message": f"{self._title(failure.build)}: {self._message(failure)}",
            "scratch_bytes": failure.build.kernel.scratch_bytes,
            "occupancy": occupancy_record(occupancy) if occupancy else None,
            "baseline_occupancy": occupancy_record(old) if old else None,
            "moved": {name: {"old": old, "new": new} for name, (old, new) in failure.moved.items()},
        }

    def _title(self, build: Surveyed) -> str:
        target = target_name(build.kernel)
        return self._names[id(build)] + (f" for {target}" if target else "")

    def _error(self, unreadable: Unreadable, others: int = 0) -> str:
        whose = "the baseline's " if unreadable.in_baseline else ""
        more = f" and {others:,} more" if others else ""
        title = f"{whose}{self._title(unreadable.build):.300}{more}"
        return f"cannot check {title}: {unreadable.reason}"

    def _message(self, failure: Failure) -> str:
        kernel, occupancy, _ = failure.build
        if failure.check == "no_scratch":
            spills = ", and spills registers" if kernel.spill_bytes else ""
            return f"uses {kernel.scratch_bytes} bytes of scratch a thread{spills}"
        assert occupancy is not None
        moves = ", ".join(
            f"{name.replace('_', ' ')} {_value(old)} -> {_value(new)}"
            for name, (old, new) in failure.moved.items()
        )
        if occupancy.reason is not None:
            return f"cannot launch: {occupancy.reason}" + (f"; {moves}" if moves else "")
        now = _percent(occupancy.fraction)
        if failure.old is not None and failure.old.occupancy is not None:
            return (
                f"occupancy fell from {_percent(failure.old.occupancy.fraction)} to {now}: {moves}"
            )
        return (
            f"occupancy is {now} at {occupancy.threads} threads, under the floor of "
            f"{_percent(self._floor or 0)}: {_limit(failure.build, occupancy)}"
        )

    def _summary(self) -> str:
        verdict = self._verdict
        parts = [f"{counted(self._checked, 'build')} checked"]
        if verdict.compared:
            parts.append(f"{verdict.compared} against the baseline")
        if failed := len({id(failure.build) for failure in verdict.failures}):
            parts.append(f"{failed} failed")
        if errors := len(self._problems) + len(verdict.unreadable):
            parts.append(counted(errors, "error"))
        return f"{('ok', 'failed', 'incomplete')[self.status]}: {', '.join(parts)}"


def _identity(build: Surveyed) -> dict[str, str | None]:
    return {"name": build.kernel.name, "target": build.kernel.target}


def _limit(build: Surveyed, occupancy: Occupancy) -> str:
    kernel = build.kernel
    figures = {
        "registers": f"{kernel.allocated_registers or kernel.registers} a thread",
        "scalar_registers": f"{kernel.scalar_registers} a {words_of(occupancy.device).wave}",
        "shared": f"{(kernel.shared_bytes or 0) + occupancy.shared_bytes} bytes a block",
        "barriers": f"{kernel.barriers} a block",
        "blocks": f"{occupancy.blocks} per {occupancy.unit}",
    }
    known = "; ".join(figures[each] for each in occupancy.limiters if each in figures)
    return f"limited by {main_limiters(occupancy)}" + (f" ({known})" if known else "")


def _percent(fraction: float) -> str:
    """To a tenth, so that 66.7% is seen to be under 67%."""
    return f"{round(100 * fraction, 1):g}%"


def _value(value: Any) -> str:
    if value is None:
        return "none"
    return format_extents(value) if isinstance(value, tuple) else str(value)
