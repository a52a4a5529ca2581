"""Score launch rules on the recording, with no GPU: `python -m benchmarks.corpus.scoring`.

A case's score is its fastest launch's time over the chosen launch's, and scores are combined by
geometric mean.
"""

import argparse
import contextlib
import importlib
import math
import random
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.corpus import rules
from benchmarks.corpus.launches import Extents, Geometry
from benchmarks.corpus.recording import Case, read_cases
from benchmarks.corpus.rules import Rule

LINE, PLANE, STRIDE, ROW = GROUPS = "1-D", "2-D and 3-D", "Grid strides", "A block a row"
SUGGEST, SCALARS, NUMBERS = "suggest", "suggest, with scalars", "suggest, from resource numbers"
FIRST_FOUR = "timing the first four candidates"
VENDOR, BEST_FIXED = "the occupancy rule", "best fixed block, in hindsight"
LONG_US = 50
LENGTHS_US = {"Under 5 us": (0, 5), "5 to 50 us": (5, LONG_US), "Longer": (LONG_US, math.inf)}
_RESAMPLINGS = 2000


class Summary(NamedTuple):
    score: float
    worst: float


def group_of(case: Case) -> str:
    if case.kernel.grid_stride:
        return STRIDE
    if case.kernel.per_block:
        return ROW
    return LINE if len(case.extents) == 1 else PLANE


def select(group: str, *, held_out: bool) -> list[Case]:
    cases = read_cases()
    return [c for c in cases if group_of(c) == group and c.kernel.held_out == held_out]


def time_us(case: Case, launch: Geometry) -> float:
    """The recorded time. A grid between two recorded ones gets the slower one's."""
    if launch in case.times_us:
        return case.times_us[launch]
    same_block = sorted(each for each in case.times_us if each[0] == launch[0])
    below = [each for each in same_block if each < launch][-1:]
    above = [each for each in same_block if each > launch][:1]
    if not (case.kernel.grid_stride and below and above):
        raise LookupError(f"{case.kernel.name} was not timed with {launch} at n = {case.n}")
    return max(case.times_us[each] for each in below + above)


def score(case: Case, rule: Rule) -> float:
    return case.best_us / time_us(case, rule(case))


def summarise(scores: Iterable[float]) -> Summary:
    values = list(scores)
    return Summary(statistics.geometric_mean(values), min(values))


def interval(cases: Sequence[Case], scores: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of the score, resampling kernels: one kernel's cases go together."""
    logs: dict[str, list[float]] = {}
    for case, value in zip(cases, scores, strict=True):
        logs.setdefault(case.kernel.name, []).append(math.log(value))
    kernels, draw = [(sum(each), len(each)) for each in logs.values()], random.Random(0)
    means = []
    for _ in range(_RESAMPLINGS):
        total, count = map(sum, zip(*draw.choices(kernels, k=len(kernels)), strict=True))
        means.append(math.exp(total / count))
    low, *_, high = statistics.quantiles(means, n=40)
    return low, high


def best_of_leading(case: Case) -> Geometry:
    """A candidate that was not recorded counts as a wasted try."""
    times_us = {}
    for launch in rules.leading_candidates(case):
        with contextlib.suppress(LookupError):
            times_us[launch] = time_us(case, launch)
    return min(times_us, key=times_us.__getitem__)


def _by_dimensions(*shapes: Extents) -> Rule:
    return lambda case: rules.fixed(next(s for s in shapes if len(s) == len(case.extents)))(case)


def best_fixed_block(cases: Sequence[Case]) -> Rule:
    """The one block for each number of dimensions that does best on these very cases."""
    winners = []
    for dimensions in {len(case.extents) for case in cases}:
        alike = [case for case in cases if len(case.extents) == dimensions]
        shapes = sorted({block for case in alike for block, _ in case.times_us})
        scores = {s: summarise(score(case, rules.fixed(s)) for case in alike) for s in shapes}
        winners.append(max(shapes, key=scores.__getitem__))
    return _by_dimensions(*winners)


def rules_for(group: str, cases: Sequence[Case]) -> dict[str, Rule]:
    simple: dict[str, Rule] = {
        LINE: {"256, or 128 for a small n": rules.smaller_for_small_n},
        PLANE: {"16x16, or 8x8x4": _by_dimensions((16, 16), (8, 8, 4))},
        STRIDE: {"256, on a grid that fills the device": rules.filling(256)},
        ROW: {"a rule on the rows' length and count": rules.by_row_length},
    }[group]
    return {
        SUGGEST: rules.suggested,
        SCALARS: rules.suggested_with_scalars,
        NUMBERS: rules.suggested_from_numbers,
        FIRST_FOUR: best_of_leading,
        BEST_FIXED: best_fixed_block(cases),
        **simple,
        **({} if group == PLANE else {VENDOR: rules.vendor}),
    }


def markdown(group: str, cases: Sequence[Case], more: dict[str, Rule]) -> str:
    """A column for each length of launch. The interval and the worst are of the longest."""
    columns = {
        title: part
        for title, (least, most) in LENGTHS_US.items()
        if (part := [case for case in cases if least <= case.best_us < most])
    }
    titles = [f"{title} ({len(part)})" for title, part in columns.items()]
    kernels = len({case.kernel.name for case in cases})
    header = [f"{group}: {kernels} kernels", *titles, "Its 95% interval", "Its worst"]
    rows: dict[str, list[str]] = {}
    for part in columns.values():
        for name, rule in (rules_for(group, part) | more).items():
            scores = [score(case, rule) for case in part]
            rows.setdefault(name, [name]).append(f"{summarise(scores).score:.3f}")
            if part[0].best_us >= LONG_US:
                low, high = interval(part, scores)
                rows[name] += [f"{low:.3f} to {high:.3f}", f"{min(scores):.2f}"]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows.values())]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _print_worst(cases: Sequence[Case], rule: Rule, count: int) -> None:
    for case in sorted(cases, key=lambda each: score(each, rule))[:count]:
        best = min(case.times_us, key=case.times_us.__getitem__)
        print(
            f"{score(case, rule):.2f} {case.kernel.name} n={case.n}: chose {rule(case)}, "
            f"best {best} at {case.best_us} us"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fitting", action="store_true", help="the kernels fitted to instead")
    parser.add_argument("--rule", metavar="MODULE:FUNCTION", help="also score this Case -> launch")
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="list the N worst cases")
    args = parser.parse_args()
    own: Rule | None = None
    if args.rule:
        module, _, function = args.rule.partition(":")
        own = getattr(importlib.import_module(module), function)
    for group in GROUPS:
        cases = select(group, held_out=not args.fitting)
        print(markdown(group, cases, {args.rule: own} if own else {}), end="\n\n")
        _print_worst(cases, own or rules.suggested, args.worst)


if __name__ == "__main__":
    main()
