"""Occupancy over block sizes, as terminal text."""

from collections.abc import Sequence

from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import LaunchConfiguration, Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.reports import phrases
from launchcfg.reports.terminal import labelled, percent, table

_BAR_WIDTH = 16

Row = tuple[int | tuple[int, ...], Occupancy]


def occupancy_text(
    kernel: Kernel,
    device_reason: str,
    rows: Sequence[Row],
    classic: LaunchConfiguration | None,
    advice: Sequence[str],
) -> str:
    first = rows[0][1]
    head = [("kernel", phrases.kernel_title(kernel))] if kernel.name else []
    head.append(("resources", phrases.kernel_resources(kernel, first.device)))
    head.append(("device", f"{phrases.device_title(first.device)}, {device_reason}"))
    if first.device.target is None:
        return labelled([*head, ("occupancy", phrases.occupancy_summary(first))])
    waves = f"{words_of(first.device).wave}s"
    headers = ("threads", f"blocks/{first.unit}", waves, "occupancy", "", "limited by")
    parts = [labelled(head), table(headers, map(_cells, rows), ">>>><<")]
    if foot := _footnotes(kernel, rows, classic, advice):
        parts.append(labelled(foot))
    return "\n\n".join(parts)


def _cells(row: Row) -> tuple[object, ...]:
    size, occupancy = row
    limiters = phrases.limiter_names(occupancy)
    return (
        format_extents(size),
        occupancy.blocks,
        occupancy.waves,
        percent(occupancy.fraction),
        "#" * round(occupancy.fraction * _BAR_WIDTH) if occupancy.blocks else "cannot launch",
        limiters,
    )


def _footnotes(
    kernel: Kernel, rows: Sequence[Row], classic: LaunchConfiguration | None, advice: Sequence[str]
) -> list[tuple[str, str]]:
    notes = []
    if reason := next((row.reason for _, row in rows if row.reason), None):
        notes.append(("refused", reason))
    if opt_in := [row.threads for _, row in rows if row.blocks and row.needs_shared_opt_in]:
        notes.append(("opt-in", f"from {min(opt_in)} threads, shared memory needs the opt-in"))
    if unknown := rows[0][1].unknown:
        notes.append(("unknown", f"{', '.join(unknown).replace('_', ' ')}: taken not to limit"))
    if classic is not None:
        filling = f"{classic.resident_blocks} blocks fill the device"
        notes.append((phrases.OCCUPANCY_RULE, f"{classic.threads} threads, of which {filling}"))
    notes += [("to raise", line) for line in advice]
    return notes + [("warning", note) for note in kernel.notes]
