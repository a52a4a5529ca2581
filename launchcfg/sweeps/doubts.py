"""The one rule for a result that proves nothing: each doubt is a warning, and keeps it unstored."""

import shutil
from collections.abc import Iterable, Iterator, Sequence

from launchcfg.arguments.symbols import variable_name
from launchcfg.model.integers import format_extents
from launchcfg.sweeps.measurement import Measurements

_MOST_NAMED_SIZES = 8
# Lengths this near each other differ by padding. Those of each block's partial results differ more.
_PADDING_FACTOR = 1.25


def doubts_about(
    found: Measurements, elements: int, guessed_counts: Sequence[str]
) -> Iterator[str]:
    """`elements` is n in all. `guessed_counts` describes the guesses that may be a loop's count."""
    has_winner = bool(found.winners)
    differing = [index for index, failure in found.failures.items() if failure.status == "differs"]
    if has_winner and differing and found.basis == "majority":
        yield (
            f"the results at {_sizes(found, differing)} DIFFER from those of the majority, "
            "and with no reference nothing says that the majority is right: give expected values, "
            "a check or a baseline, or name the sizes that the kernel is written for"
        )
    for name in found.unchecked:
        yield (
            f"{name} has no expected values, and its results DIFFER between sizes: give it some, "
            "or have it skipped"
        )
    for name in found.uneven:
        views = (each.arguments.views.get(name) for each in found.bindings)
        lengths = [view.count for view in views if view]
        if min(lengths) >= elements or max(lengths) < _PADDING_FACTOR * min(lengths):
            yield (
                f"the length of {name} varies, so only its sum was compared, and values in the "
                "wrong places would pass: give it one length that is enough for every trial, or "
                "ask for its sum"
            )
    if has_winner and not found.changed:
        yield "the kernel changed no buffer, so it may have skipped its work"
    elif has_winner and not found.compared and found.basis != "function":
        yield (
            "nothing that the kernel changed was compared, so a size that drops work would win: "
            "compare one buffer at least, or give a check function"
        )
    if has_winner and found.baseline_failed:
        yield (
            f"the baseline fails ({found.failures[0].status}), so the arguments or the check may "
            "be wrong, and no gain over it is given"
        )
    for name in found.changed.intersection(found.bindings[0].separated):
        yield (
            f"{name} overlaps another argument at an offset that OpenCL cannot pass, so each got "
            "a copy of its own, and the kernel's writes to it were not seen through the other"
        )
    for name in found.not_finite:
        yield (
            f"the results in {name} are not finite, so the check proves nothing: a size that "
            "drops work would give the same. Use inputs that keep them finite"
        )
    # One that the kernel changes is its own counter or scratch space.
    if unset := [
        name for name in found.bindings[0].unset if variable_name(name) not in found.changed
    ]:
        yield (
            f"the kernel reads {', '.join(unset):.200}, which nothing has set, so it ran on zeros: "
            f"give the contents with symbols= or --symbol {unset[0]:.60}=FILE.npy, "
            "or give 0 if zeros are meant"
        )
    if has_winner and guessed_counts:
        yield (
            f"{' and '.join(guessed_counts):.300}: if that is a loop's count, a length or a "
            "stride, the best size can differ at the real value, so give the arguments"
        )
    if found.lost:
        yield (
            f"{_sizes(found, found.lost)} passed the check and then failed during the "
            "timing, so the best size may be missing"
        )
    if found.stopped == "interrupted":
        samples = max(map(len, found.samples.values()), default=0)
        single = ", and each time is that of a single first launch" if samples == 1 else ""
        yield f"interrupted: these are the trials so far{single}"


def measured_nothing(found: Measurements, *, guessed: bool) -> bool:
    """Whether the sound launches changed nothing, when the arguments or the majority may be why."""
    if found.changed:
        return False
    others_did = any(each.changed for each in found.checked.values())
    return guessed or (others_did and found.basis == "majority")


def why_no_winner(found: Measurements, *, guessed: bool) -> str:
    statuses = {failure.status for failure in found.failures.values()}
    if found.samples and "differs" in statuses:
        return "most sizes changed no buffer, so their agreement proves nothing: give a check"
    if found.samples:
        return "nothing was measured: under the guessed arguments the kernel changed no buffer"
    if "differs" in statuses and found.basis == "majority":
        return (
            "the results DIFFER between sizes, and no majority agrees: give expected values, a "
            "check or a baseline, compare a buffer by its sum or skip it, or name the sizes that "
            "the kernel is written for"
        )
    if "differs" in statuses:
        return "no size gave the expected results"
    device = found.configurations[0].launch.device
    if statuses == {"crashed"} and device.is_cpu and not shutil.which("ld"):
        return "no size ran: PoCL needs `ld` and the C library's files, so install a C compiler"
    if statuses == {"refused"}:
        return "no size ran correctly"
    start = "no size ran correctly"
    if found.gave_up:
        start = f"the first {len(found.failures)} sizes all failed, so the rest were not tried"
    if guessed:
        return (
            f"{start}. The guessed arguments may be wrong: give each with --arg (args= in Python), "
            "with real data wherever it is used as an index, and any dynamic shared memory"
        )
    return (
        f"{start}. Check the buffers' lengths, the data that is used as indices and any dynamic "
        "shared memory, or name the sizes that the kernel is written for"
    )


def _sizes(found: Measurements, indexes: Iterable[int]) -> str:
    named = sorted((found.configurations[index] for index in indexes), key=lambda each: each.launch)
    blocks = list(dict.fromkeys(format_extents(each.launch.threads) for each in named))
    more = len(blocks) - _MOST_NAMED_SIZES
    sizes = ", ".join(blocks[:_MOST_NAMED_SIZES]) + (f" and {more} more" if more > 0 else "")
    values = ", ".join(f"{name}={value}" for name, value in named[0].parameters)
    return f"{sizes} threads" + (f" (such as with {values})" if values else "")
