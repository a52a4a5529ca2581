"""Score launch rules on the recording, with no GPU: `python -m benchmarks.corpus.scoring`.

A case's score is its fastest launch's time over the chosen launch's, and scores are combined by
geometric mean.
"""

import argparse
import importlib
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.corpus import rules
from benchmarks.corpus.launches import Extents, Geometry
from benchmarks.corpus.recording import Case, read_cases
from benchmarks.corpus.rules import Rule

LINE, PLANE, STRIDE = GROUPS = "1-D", "2-D and 3-D", "grid-stride"
SUGGEST, NUMBERS, VENDOR = "suggest", "suggest, from resource numbers", "NVIDIA's occupancy rule"
BEST_SHAPE = "best fixed shape, in hindsight"
_GOOD_SCORE = 0.9


class Summary(NamedTuple):
    score: float
    good_share: float
    """Of cases that score 0.9 or more."""
    worst: float


def group_of(case: Case) -> str:
    if case.kernel.grid_stride:
        return STRIDE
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
    good = sum(value >= _GOOD_SCORE for value in values)
    return Summary(statistics.geometric_mean(values), good / len(values), min(values))


def _by_dimensions(*shapes: Extents) -> Rule:
    return lambda case: rules.fixed(next(s for s in shapes if len(s) == len(case.extents)))(case)


def best_fixed_shape(cases: Sequence[Case]) -> Rule:
    """The one 2-D shape and the one 3-D shape that do best on these very cases."""
    winners = []
    for dimensions in {len(case.extents) for case in cases}:
        alike = [case for case in cases if len(case.extents) == dimensions]
        shapes = sorted({block for case in alike for block, _ in case.times_us})
        scores = {s: summarise(score(case, rules.fixed(s)) for case in alike) for s in shapes}
        winners.append(max(shapes, key=scores.__getitem__))
    return _by_dimensions(*winners)


def rules_for(group: str, cases: Sequence[Case]) -> dict[str, Rule]:
    ours = {SUGGEST: rules.suggested, NUMBERS: rules.suggested_from_numbers}
    if group == PLANE:
        return ours | {
            BEST_SHAPE: best_fixed_shape(cases),
            "always 16x16 or 8x8x4": _by_dimensions((16, 16), (8, 8, 4)),
            "always 32x8 or 32x4x2": _by_dimensions((32, 8), (32, 4, 2)),
            "always 32x32 or 16x8x8": _by_dimensions((32, 32), (16, 8, 8)),
        }
    always = {f"always {threads}": rules.fixed((threads,)) for threads in (128, 256, 512)}
    return ours | {VENDOR: rules.vendor} | always


def table(group: str, cases: Sequence[Case]) -> dict[str, Summary]:
    return {
        name: summarise(score(case, rule) for case in cases)
        for name, rule in rules_for(group, cases).items()
    }


def markdown(group: str, cases: Sequence[Case], rows: dict[str, Summary]) -> str:
    kernels = len({case.kernel.name for case in cases})
    lines = [f"| {group}: {kernels} kernels, {len(cases)} cases | Score | 0.9 or more | Worst |"]
    lines.append("|---|---|---|---|")
    for name, row in rows.items():
        lines.append(f"| {name} | {row.score:.3f} | {row.good_share:.0%} | {row.worst:.2f} |")
    return "\n".join(lines)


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
        rows = table(group, cases)
        if own:
            rows[args.rule] = summarise(score(case, own) for case in cases)
        print(markdown(group, cases, rows), end="\n\n")
        _print_worst(cases, own or rules.suggested, args.worst)


if __name__ == "__main__":
    main()
