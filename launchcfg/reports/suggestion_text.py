"""A suggestion, and its reasons, as terminal text."""

from launchcfg.model.explanation import Explanation
from launchcfg.model.integers import format_extents
from launchcfg.reports import phrases
from launchcfg.reports.terminal import labelled, percent, table

_CANDIDATES_SHOWN = 8

CANDIDATE_HEADERS = ("threads", "blocks", "predicted time", "occupancy", "limited by")


def suggestion_text(explanation: Explanation) -> str:
    return labelled(launch_entries(explanation))


def explanation_text(explanation: Explanation) -> str:
    rows = candidate_rows(explanation)
    parts = [
        labelled(launch_entries(explanation) + reason_entries(explanation)),
        table(CANDIDATE_HEADERS, rows, ">>>><"),
    ]
    if len(explanation.candidates) > len(rows):
        parts[-1] += (
            f"\n(the {len(rows)} of {len(explanation.candidates)} that are most worth timing)"
        )
    return "\n\n".join(parts)


def launch_entries(explanation: Explanation) -> list[tuple[str, str]]:
    launch = explanation.launch
    entries = [
        ("threads", format_extents(launch.threads)),
        ("blocks", format_extents(launch.blocks)),
    ]
    if launch.shared_bytes or launch.needs_shared_opt_in:
        opt_in = (
            "; needs the opt-in: raise the kernel's MAX_DYNAMIC_SHARED_SIZE_BYTES attribute first"
            if launch.needs_shared_opt_in
            else ""
        )
        entries.append(("shared", f"{launch.shared_bytes} dynamic bytes{opt_in}"))
    device = phrases.device_title(explanation.device)
    return [
        *entries,
        ("kernel", phrases.kernel_title(explanation.kernel)),
        ("device", f"{device}, {explanation.device_reason}"),
        ("occupancy", phrases.occupancy_summary(explanation.occupancy)),
        *(("warning", warning) for warning in explanation.warnings),
    ]


def reason_entries(explanation: Explanation) -> list[tuple[str, str]]:
    entries = [
        ("resources", phrases.kernel_resources(explanation.kernel, explanation.device)),
        *(("code", finding) for finding in explanation.findings),
        ("why", f"{explanation.basis}: {explanation.decided_by}"),
    ]
    if explanation.occupancy.unknown and explanation.device.target:
        names = ", ".join(explanation.occupancy.unknown).replace("_", " ")
        entries.append(("unknown", f"{names}: taken not to limit"))
    return entries + [("to raise", advice) for advice in explanation.advice]


def candidate_rows(explanation: Explanation) -> list[tuple[str, ...]]:
    least = explanation.candidates[0].estimate.cost
    modelled = explanation.device.target is not None
    return [
        (
            format_extents(each.threads),
            format_extents(each.blocks),
            f"{each.estimate.cost / least if least else 1:.2f}x",
            percent(each.occupancy.fraction) if modelled else "-",
            phrases.limiter_names(each.occupancy) if modelled else "-",
        )
        for each in explanation.candidates[:_CANDIDATES_SHOWN]
    ]
