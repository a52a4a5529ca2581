"""Everything about sizing one kernel on one device that can be worked out before n is known."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from launchcfg.model.cached_attribute import cached_attribute
from launchcfg.model.caches import keep
from launchcfg.model.device import Device
from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.explanation import Candidate
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.model.notes import Doubt, doubts_of
from launchcfg.sizing.coverage import Block, Extents
from launchcfg.sizing.doubts import doubts_about, may_be_doubted
from launchcfg.sizing.legality import Legality
from launchcfg.sizing.options import Options, fit_dimensions
from launchcfg.sizing.ranking import Ranker
from launchcfg.sizing.scalars import ScalarRounder, Scalars
from launchcfg.traits.blocks.constraints import BlockConstraints
from launchcfg.traits.blocks.wording import limits
from launchcfg.traits.description import Traits
from launchcfg.traits.reading import constraints_of, traits_of

# Larger clusters need an opt-in, and not every part has them (CUDA programming guide).
_PORTABLE_CLUSTER_BLOCKS = 8
_LARGEST_N = 2**64
_MOST_TRAITS = 128


class Plan:
    """Answers for any n, as the caller gave it: ints for an int, tuples for a sequence."""

    def __init__(self, kernel: Kernel, device: Device, options: Options) -> None:
        self.kernel = kernel
        self.device = device
        self.options = options
        self._stages: dict[object, tuple[Legality, Ranker]] = {}
        self._usual_rankers: dict[int, Ranker] = {}
        """By dimensions, for an n with no extent of 1."""
        self._line_ranker: Ranker | None = None
        """That for one dimension, unless the code has a say in which blocks suit each n."""
        self._may_be_doubted: dict[int, bool] = {}

    @cached_attribute
    def constraints(self) -> BlockConstraints:
        return constraints_of(self.kernel)

    def for_rebuilt_kernels(self) -> "Plan":
        """For a kernel that is compiled anew for each block, so that this build's sizes mislead."""
        plan = Plan(self.kernel, self.device, self.options)
        vars(plan)["constraints"] = replace(self.constraints, rules=(), unsettled=None)
        return plan

    @cached_attribute
    def traits(self) -> Traits | None:
        return self._traits_given(())

    @cached_attribute
    def scalars(self) -> Scalars:
        """Those of the options that matter, by position and rounded."""
        return self.rounder.rounded(self.options.scalars)

    @cached_attribute
    def rounder(self) -> ScalarRounder:
        return ScalarRounder(self.kernel, self.traits)

    def _traits_given(self, scalars: Scalars) -> Traits | None:
        # Reading the code is the dearest step, and a kernel may be planned with many options.
        found = self.kernel._caches.code.setdefault("traits", {})
        if scalars not in found:
            keep(found, scalars, traits_of(self.kernel, dict(scalars)), _MOST_TRAITS)
        traits: Traits | None = found[scalars]
        return traits

    def choose(self, n: Any) -> Launch[Any]:
        if type(n) is int and 0 < n < _LARGEST_N and self._line_ranker:
            # The common case on a framework's launch path, where every call counts.
            block, blocks = self._line_ranker.best_in_line(n)
            held = block.occupancy
            return Launch(
                held.threads, blocks, held.shared_bytes, held.needs_shared_opt_in, self.device
            )
        sizes = extents(n, "n")
        ranker = None if 1 in sizes else self._usual_rankers.get(len(sizes))
        if ranker is None:
            _, ranker = self.stage_for(sizes)
            if 1 not in sizes:
                self._usual_rankers[len(sizes)] = ranker
        return self._launch(*ranker.best(sizes), n)

    def ranked(self, n: Any) -> list[Candidate]:
        """The launches that `choose` weighs, its choice first and the next few spread out."""
        from launchcfg.sizing.spreading import spread_out

        sizes = extents(n, "n")
        _, ranker = self.stage_for(sizes)
        return spread_out(
            [
                Candidate(
                    launch=self._launch(block, grid, n),
                    occupancy=block.occupancy,
                    estimate=estimate,
                )
                for block, grid, estimate in ranker.ranked(sizes)
            ]
        )

    def legal_blocks(self, n: Any) -> list[Block]:
        """Those that `choose` may pick from, before the cost model leaves any out."""
        sizes = extents(n, "n")
        legality, _ = self.stage_for(sizes)
        return [block for block, _ in legality.launches(sizes)]

    def launch_at(self, threads: Any, n: Any, blocks: Any = None) -> Launch[Any]:
        """The launch with this block, if the options allow it. Else `NoLegalLaunchError`."""
        sizes = extents(n, "n")
        legality, _ = self._stage(len(sizes), self.constraints)
        shape = fit_dimensions(extents(threads, "threads", minimum=1), len(sizes), "threads")
        grid = None if blocks is None else extents(blocks, "blocks")
        return self._launch(*legality.checked(shape, sizes, grid), n)

    def skipped(self, n: Any) -> str | None:
        """Why a tuner will not try some blocks that could be launched, if that is so."""
        sizes = extents(n, "n")
        legality, _ = self._stage(len(sizes), self._constraints_at(sizes))
        reasons = [*limits(self.constraints)] if legality.leaves_out_blocks else []
        unsuited = (each for each in legality.usual_blocks if not legality.suits(each, sizes))
        if any(legality.is_passed_over(each, sizes) for each in islice(unsuited, 1)):
            reasons.append("it is right only where the grid covers n and no more")
        if not reasons:
            return None
        return (
            f"blocks that the kernel's code is not right for are skipped ({'; '.join(reasons)}): "
            "list sizes in threads to try them all the same"
        )

    def warnings(self, n: Any, launch: Launch[Any] | None = None) -> Sequence[str]:
        """What to know before making the launch, by default the chosen one.

        Under `strict`, a doubt raises `NoLegalLaunchError` instead.
        """
        doubts = self.doubts(n, launch or self.choose(n))
        if not doubts:
            return self._instructions
        if self.options.strict:
            raise NoLegalLaunchError(
                f"strict=True, and the launch may be wrong for {self.kernel.name or 'the kernel'}: "
                + "; ".join(doubts)
            )
        return [*doubts, *self._instructions]

    def doubts(self, n: Any, launch: Launch[Any]) -> Sequence[str]:
        """Why the launch may be refused, or give wrong results. It is asked for every new n."""
        dimensions = 1 if type(n) is int else len(n if type(n) is tuple else extents(n, "n"))
        if not self.may_doubt(dimensions):
            return self._doubtful_notes
        found = doubts_about(launch, extents(n, "n"), self.kernel, self.constraints, self.options)
        return found + self._doubtful_notes

    def may_doubt(self, dimensions: int) -> bool:
        """Whether the code could speak against any launch over so many dimensions."""
        if dimensions not in self._may_be_doubted:
            found = may_be_doubted(self.constraints, dimensions, self.options)
            self._may_be_doubted[dimensions] = found
        return self._may_be_doubted[dimensions]

    @cached_attribute
    def _doubtful_notes(self) -> list[str]:
        options = self.options
        is_limited = options.threads is not None or options.max_threads is not None
        doubted = Doubt.LAUNCH if is_limited else Doubt.LAUNCH | Doubt.BOUNDS
        if options.per_block is None and set(options.per_thread) == {1}:
            doubted |= Doubt.COVERAGE
        return [note for note in self.kernel.notes if doubted & doubts_of(note)]

    @cached_attribute
    def remarks(self) -> frozenset[str]:
        """The warnings that are about the kernel as a whole, not about one launch."""
        return frozenset((*self._doubtful_notes, *self._instructions))

    @cached_attribute
    def _instructions(self) -> list[str]:
        """What the caller must do besides launching. No option settles these."""
        kernel, found = self.kernel, []
        x, y, z = kernel.cluster or (1, 1, 1)
        if x * y * z > _PORTABLE_CLUSTER_BLOCKS:
            found.append(
                f"a cluster of {x * y * z} blocks launches only once the kernel's "
                "NON_PORTABLE_CLUSTER_SIZE_ALLOWED attribute is set"
            )
        if kernel.grid_counts_clusters and x * y * z > 1:
            found.append(
                "the kernel was built with __block_size__, so CUDA takes its grid in clusters: "
                "divide `blocks` by the kernel's `cluster`"
            )
        return found

    def stage_for(self, n: Extents) -> tuple[Legality, Ranker]:
        return self._stage(len(n), self._constraints_at(n))

    def _constraints_at(self, n: Extents) -> BlockConstraints:
        if len(n) == 1 or self.kernel.required_threads is not None:
            return self.constraints
        return self.constraints.for_n(n, self.options.per_block)

    def _stage(self, dimensions: int, constraints: BlockConstraints) -> tuple[Legality, Ranker]:
        key = dimensions, constraints.flat_axes
        if key not in self._stages:
            legality = Legality(self.kernel, self.device, self.options, dimensions, constraints)
            ranker = Ranker(legality, self._traits_given(self.scalars))
            self._stages[key] = legality, ranker
            if dimensions == 1 and not legality.depends_on_n:
                self._line_ranker = ranker
        return self._stages[key]

    def _launch(self, block: Block, grid: Extents, n: Any) -> Launch[Any]:
        occupancy = block.occupancy
        details = occupancy.shared_bytes, occupancy.needs_shared_opt_in, self.device
        if type(n) is tuple or (type(n) is not int and is_sequence(n)):
            return Launch(block.shape, grid, *details)
        return Launch(block.shape[0], grid[0], *details)
