"""What the protocols for rankings share."""

import numpy as np

from fewbits import rankings as rk
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.protocol import Protocol
from fewbits.core.step import Step
from fewbits.problems.orders import Answer, Orders
from fewbits.rankings.moves import position_sums
from fewbits.rankings.orders import Floats, inverse
from fewbits.rankings.spreads import spreads_from_sums

_ROWS_AT_ONCE = 1024


class RankingProtocol(Protocol):
    """Mix it with a kind, as in `class Mine(RankingProtocol, Learner)`."""

    compiled = True
    reads = Orders
    needs = ("items", "blocks", "block_of", "known_center", "center")

    def steps_at_once(self) -> int:
        """For `joinable`: enough steps to fill the columns of a batch several times."""
        return max(_ROWS_AT_ONCE // self.batch, 1)

    def require_known_center(self) -> None:
        if not self.known_center:
            raise InputError("it needs the center: set known_center = true in the problem")

    def require_hidden_center_and_one_spread(self) -> None:
        if self.known_center:
            raise InputError(
                "it spends its bits on finding the center. For a known one, use block-sums or "
                "quantized-blocks"
            )
        if len(self.blocks) > 1:
            raise InputError(
                "it cannot serve blocks, since it follows majorities or mean ranks, and those "
                "lead to the wrong center when spreads differ"
            )

    def fit(
        self, counts: Floats, rankings: float, step: Step, method: str = "likelihood"
    ) -> Answer:
        """`rk.fit` of a matrix of pair counts, with no clock and with fair ties."""
        if method == "likelihood" and len(self.blocks) == 1 and not self.known_center:
            order, phi = _undisputed_fit(counts, float(rankings))
            if len(phi):
                return order, phi
        # The solvers break ties by item number, and a file may number its items best first.
        names = step.fixed.permutation(self.items)
        sketch = rk.PairCounts.from_matrix(counts[names][:, names], rankings)
        center = inverse(names)[self.center] if self.known_center else None
        blocks = self.blocks if len(self.blocks) > 1 else None
        found = rk.fit(sketch, blocks, center, method=method, time_limit=0)
        return names[found.center], found.phi


@kernel
def _undisputed_fit(counts: Floats, rankings: float) -> Answer:
    """The fit of one spread if strict majorities order all the items, and otherwise no spread."""
    items = len(counts)
    order, against, whole = np.empty(items, np.int64), np.zeros(1), np.empty(2, np.int64)
    for place in range(items):
        order[place] = -1
    for item in range(items):
        losses = 0
        for other in range(items):
            losses += counts[item, other] < counts[other, item]
        # Only majorities with no tie and no cycle give each item another number of losses.
        if order[losses] >= 0:
            return order, against[:0]
        order[losses] = item
    for total in position_sums(counts, order):
        against[0] += total
    whole[0], whole[1] = 0, items
    return order, spreads_from_sums(against, rankings, np.arange(items), whole)
