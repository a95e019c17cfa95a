"""What a fit returns. The center and the spreads are there at once; the rest is computed on use."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewbits.rankings import pairwise
from fewbits.rankings.blocks import Partition
from fewbits.rankings.centers import likeliest_center
from fewbits.rankings.intervals import block_interval
from fewbits.rankings.kemeny import Search
from fewbits.rankings.model import Mallows
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.posterior import Posterior, explore
from fewbits.rankings.sketch import PairCounts
from fewbits.rankings.spreads import as_spreads, fit_blocks, spreads_of


@dataclass(eq=False, repr=False)
class Fit:
    """A fitted Mallows model.

    Attributes:
        center: the items, best first.
        phi: a spread for each block; NaN for a block that holds only the first position.
        rankings: how many were fitted, or their total weight.
        distance: the total number of pairs on which the ballots go against the center.
        log_likelihood: in nats. If `likelihood` is "pairwise", it treats pairs as independent.
        likelihood: "exact", or "pairwise" where ballots leave the places of some items unknown.
        method: how the center was found: "likelihood", "majority", "borda" or "known".
        optimal: whether it is proven that no center is likelier (under one φ: none is nearer).
        gap: under one φ, by how much another center's `distance` could at most be lower. It is 0
            if `optimal`, and None where no bound is known.
        timed_out: whether the time limit ended the search, so that another run may differ.
        sketch: the pair counts, or None if a known center made them needless.
    """

    search: Search
    method: str
    partition: Partition
    sums: Floats
    exposure: Floats
    total_weight: float
    sketch: PairCounts | None = None
    phi: Floats = field(init=False)
    log_likelihood: float = field(init=False)

    def __post_init__(self) -> None:
        if self.sketch is not None and self.likelihood == "pairwise":
            spread, self.log_likelihood = pairwise.fit_spread(self.sketch.counts, self.center)
            self.phi = np.array([spread])
        else:
            theta, blocks = np.empty(len(self.sums)), self.partition
            self.log_likelihood = fit_blocks(
                self.sums, blocks.members, blocks.starts, self.exposure, theta
            )
            self.phi = spreads_of(theta)

    @property
    def center(self) -> Ints:
        return self.search.center

    @property
    def optimal(self) -> bool:
        return self.search.gap == 0

    @property
    def gap(self) -> float | None:
        return None if self.search.gap is None else _whole_if_it_is(self.search.gap)

    @property
    def timed_out(self) -> bool:
        return self.search.timed_out

    @property
    def rankings(self) -> float:
        return _whole_if_it_is(self.total_weight)

    @property
    def distance(self) -> float:
        return _whole_if_it_is(float(self.sums.sum()))

    @property
    def likelihood(self) -> str:
        return "pairwise" if self.sketch is not None and self.sketch.subsets.any() else "exact"

    @property
    def blocks(self) -> list[int] | list[list[int]]:
        """Sizes, or lists of positions if the blocks don't follow one another."""
        return self.partition.plain()

    @property
    def center_names(self) -> list[str]:
        """The center by item name, or by number where the items have no names."""
        names = self.sketch.names if self.sketch is not None else None
        return [names[item] if names else str(item) for item in self.center]

    @property
    def bic(self) -> float:
        """−2·log_likelihood + spreads·ln(rankings). Lower is better."""
        spreads = int(np.isfinite(self.phi).sum())
        return spreads * math.log(self.total_weight) - 2 * self.log_likelihood

    @cached_property
    def model(self) -> Mallows:
        return Mallows(self.center, self.phi, self.blocks)

    @cached_property
    def intervals(self) -> Floats:
        """A row (low, high) for each φ: a 95% interval that allows for an estimated center."""
        return self.intervals_at(0.95)

    def intervals_at(self, level: float) -> Floats:
        """`intervals` at another level of confidence."""
        level = float(as_spreads(level, "the level"))
        estimated = self.method != "known"
        if level == 1 or (estimated and self.total_weight <= 1):
            ends = np.tile([0.0, 1.0], (len(self.phi), 1))
        elif self.sketch is not None and self.likelihood == "pairwise":
            ends = np.array([pairwise.interval(self.sketch, self.center, estimated, level)])
        else:
            sums = self._posterior.sums if estimated else self.sums[None]
            ends = np.array(
                [
                    block_interval(sums[:, block], self.partition[block], self.exposure, level)
                    for block in range(len(self.partition))
                ]
            )
        ends[:, 0], ends[:, 1] = np.minimum(ends[:, 0], self.phi), np.maximum(ends[:, 1], self.phi)
        return ends

    @cached_property
    def certainty(self) -> Floats:
        """At [j], the chance that `center[j]` is truly ahead of `center[j + 1]`; ½ is a toss-up."""
        if self.method == "known":
            return np.ones(len(self.center) - 1)
        if self.sketch is not None and self.likelihood == "pairwise":
            return pairwise.certainty(self.sketch.counts, self.center)
        return self._posterior.certainty

    @cached_property
    def _posterior(self) -> Posterior:
        assert self.sketch is not None
        start = self.center
        if self.method != "likelihood":
            start = likeliest_center(self.sketch, self.partition, time_limit=0).center
        return explore(self.sketch, self.partition, start, self.center)

    def __repr__(self) -> str:
        return (
            f"Fit(center={self.center}, phi={self.phi}, rankings={self.rankings}, "
            f"distance={self.distance}, optimal={self.optimal}, timed_out={self.timed_out})"
        )


def _whole_if_it_is(number: float) -> float:
    return int(number) if float(number).is_integer() else number
