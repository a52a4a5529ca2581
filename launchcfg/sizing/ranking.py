"""The best of the legal launches."""

from launchcfg.model.explanation import Estimate
from launchcfg.sizing.cost import estimate
from launchcfg.sizing.legality import Block, Extents, Legality
from launchcfg.traits.kind import Traits


class Ranker:
    def __init__(self, legality: Legality, traits: Traits | None) -> None:
        self._legality = legality
        self._traits = traits

    def ranked(self, n: Extents) -> list[tuple[Block, Extents, Estimate]]:
        """Every launch worth weighing, best first. Only `grid_stride` lets a grid shrink."""
        weighed = [
            (block, grid, estimate(block, grid, n)) for block, grid in self._legality.launches(n)
        ]
        return sorted(weighed, key=lambda each: (each[2].cost, -each[0].shape[0]))

    def best(self, n: Extents) -> tuple[Block, Extents]:
        """The first of `ranked`."""
        block, grid, _ = self.ranked(n)[0]
        return block, grid


def deciding_term(ranked: list[Estimate]) -> str:
    """A sentence on why the first beat the others."""
    best = ranked[0]
    rival = next((each for each in ranked if each.cost > best.cost), None)
    if rival is None:
        return "the legal launches are expected to tie"
    term = max(best.terms, key=lambda name: rival.terms[name] - best.terms[name])
    return f"the runner-up loses on {term}"
