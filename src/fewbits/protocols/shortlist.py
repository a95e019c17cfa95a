import math
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.errors import InputError
from fewbits.core.fields import Code, Fields, Index, UInt, width_for
from fewbits.core.parameters import Count, Whole
from fewbits.core.protocol import Serial
from fewbits.core.record import Record
from fewbits.core.signs import Signs
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.protocols.heap import replace_least
from fewbits.protocols.rotation import QuantizedSums
from fewbits.protocols.vote import Vote

Wholes = NDArray[np.int64]


class ShortlistThenRefine(Serial):
    """Machines vote, read which coordinates lead, and then send coarse sums of those alone.

    The first round is `vote`, and the rest are `quantized-sums` on the shortlist. Give `machines`,
    `keep_batch`, and `steps` of two or more whole rounds.
    """

    shortlist: Annotated[
        Count | None,
        Field(description="its length; by default up to twice the sums a machine sends"),
    ] = None
    precision: Annotated[
        Whole | None, Field(ge=1, le=32, description="bits a sum; by default the most informative")
    ] = None

    compiled = True

    def setup(self) -> None:
        self.refinements, extra = divmod(self.steps - self.machines, self.machines)
        if extra or not self.refinements:
            raise InputError(
                f"it needs two or more whole rounds, so give machines and a multiple of it as "
                f"steps; here {self.machines:,} machines take {self.steps:,} steps"
            )
        sums_each = self._sums(self.dim).share * self.refinements
        length = self.shortlist or min(self.dim, 2 * sums_each, max(sums_each, self.dim // 4))
        if length > self.dim:
            raise InputError(f"shortlist is {length:,}, but there are {self.dim:,} coordinates")
        self.vote: Any = Vote()._prepared(dim=self.dim, bits=self.bits)
        self.sums: Any = self._sums(length)
        if self.refinements > (useful := -(-length // self.sums.share)):
            raise InputError(
                f"after {useful + 1:,} rounds every machine has sent the whole shortlist, "
                f"so steps can be at most {(useful + 1) * self.machines:,}"
            )
        self.votes, self.vote_width = self.vote.message.words, width_for(self.dim - 1)
        self.level_width = width_for(self.sums.levels - 1)
        self.vote_worth = self._vote_worth(length) if hasattr(self, "bias") else 0.0
        self.message = Fields(code=Code(max(self.vote.message.bits, self.sums.message.bits)))
        self.board = Fields(
            votes=UInt(size=self.dim),
            listed=Index(self.dim, size=length),
            totals=UInt(size=length),
            heard=UInt(size=length),
        )

    def _sums(self, length: int) -> QuantizedSums:
        told = {
            name: getattr(self, name) for name in ("bits", "batch", "bias") if name in vars(self)
        }
        sums, steps = QuantizedSums(precision=self.precision), self.machines * self.refinements
        return sums._prepared(dim=length, steps=steps, machines=steps, **told)

    def _vote_worth(self, length: int) -> float:
        """In levels, what a vote says of a fair coordinate's sum beyond its machine's report."""
        normal, chance = NormalDist(), min(self.votes / self.dim, 0.5)
        levels_per_deviation = math.sqrt(self.batch) / 2 / self.sums.spacing
        voted = normal.pdf(normal.inv_cdf(chance)) / chance * levels_per_deviation
        reported = min(1, self.refinements * self.sums.share / length)
        return float(voted - reported * min(voted, self.sums.neutral))

    def encode(self, message: View, batch: Signs, board: View, step: Step) -> None:
        if step.round == 0:
            numbers, width = np.zeros(self.votes, np.int64), self.vote_width
            self.vote.encode(_Numbers(numbers, numbers), batch, step)
        else:
            # Coordinates are counted 64 at once, so only a few are worth counting one by one.
            every = batch.counts(0, self.dim if 64 * self.sums.share > self.dim else 0)
            listed = _Listed(batch, every, board.listed)
            numbers, width = self.sums.reports(listed, self._refining(step)), self.level_width
        for number in numbers:
            message.code.write(number, width)

    def absorb(self, board: View, message: View, step: Step) -> None:
        if step.round == 0:
            numbers = _read(message, self.votes, self.vote_width)
            self.vote.absorb(board, _Numbers(numbers, numbers), step)
        else:
            numbers = _read(message, self.sums.share, self.level_width)
            self.sums.absorb(board, _Numbers(numbers, numbers), self._refining(step))
        if step.number == self.machines - 1:
            keys = np.full(len(board.listed), -1.0)
            for j in range(self.dim):
                key = board.votes[j] + step.private.uniform(j)  # A fraction breaks ties.
                if key > keys[0]:
                    replace_least(keys, board.listed, key, j)

    def decide(self, board: View, step: Step) -> int:
        totals = np.empty(len(board.listed))
        for i in range(len(totals)):
            totals[i] = board.totals[i] + self.vote_worth * board.votes[board.listed[i]]
        place = self.sums.decide(_Totals(totals, board.heard), self._refining(step))
        return int(board.listed[place])

    def _refining(self, step: Step) -> Step:
        """The step as `sums` sees it: with coins of its own, and each machine's turns in a row.

        So a machine moves along the shortlist, and does not say the same thing twice.
        """
        number, key = step.machine * self.refinements + step.round - 1, step.fixed.word(-1)
        return Step(number, 0, number, -1, None, self.steps, key, step._private_stream)


class _Numbers(Record):
    """Stands for the message of `vote` or of `quantized-sums`, which share one code here."""

    top: Wholes
    levels: Wholes


class _Totals(Record):
    """Stands for the board of `quantized-sums`."""

    totals: NDArray[np.float64]
    heard: Wholes


class _Listed(Record):
    """Stands for a batch whose coordinates are those of the shortlist."""

    batch: Signs
    counts: Wholes
    """Of every coordinate, or else of none."""
    listed: Wholes

    def add_counts(self, into: Wholes, start: int) -> None:
        for i in range(len(into)):
            j = self.listed[start + i]
            into[i] += self.counts[j] if len(self.counts) else self.batch.count(j)


def _read(message: View, count: int, width: int) -> Wholes:
    numbers = np.empty(count, np.int64)
    for i in range(count):
        numbers[i] = message.code.read(width)
    return numbers
