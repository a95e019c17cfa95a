import math

import numpy as np

from fewbits.core.errors import InputError
from fewbits.core.losses import Losses, LossProblem
from fewbits.core.primitives import add_scaled
from fewbits.core.randomness import Coins
from fewbits.problems.columns import Floats, column_means, table_range
from fewbits.problems.rows import drawn_row
from fewbits.problems.table import TableProblem


class TableExperts(TableProblem, LossProblem):
    """Play a column of your own table of losses each step, on rows drawn i.i.d.

    If a cell lies outside [0, 1], protocols see the whole table's range mapped onto [0, 1].
    Regret is always in the table's own units.
    """

    compiled = True

    def setup(self) -> None:
        values = self.read_table()
        self.dim = values.shape[1]
        if self.dim < 2:
            raise InputError(f"{self.path}: there is one column, so there is no arm to choose")
        low, high = table_range(values)
        if low == high:
            raise InputError(f"{self.path}: every cell is {low:g}, so no column is the best")
        if not math.isfinite(high - low):
            raise InputError(f"{self.path}: the range of the cells is too wide for a float")
        self.zero, self.unit = (0.0, 1.0) if low >= 0 and high <= 1 else (low, high - low)
        if (self.zero, self.unit) != (0, 1):
            values -= low
            values /= self.unit
        self.losses = values
        # The first row settles it for most tables.
        self.binary = all(
            ((part == 0) | (part == 1)).all() for part in (self.losses[0], self.losses)
        )
        self.means = column_means(self.losses, sign=-1)
        self.best = int(np.argmin(self.means))

    def truth(self, coins: Coins) -> int:
        return self.best

    def mean_loss(self, truth: int, arm: int) -> float:
        return float(self.means[arm])

    def arm_loss(self, truth: int, coins: Coins, arm: int) -> float:
        return float(self.losses[coins.below(len(self.losses)), arm])

    def _add_losses(self, truth: int, batch: Losses, into: Floats) -> None:
        for row in range(batch.size):
            add_scaled(into, self.losses[drawn_row(self.losses, batch._coins(row))], 1.0)

    def notes(self) -> list[str]:
        notes = [*super().notes(), f"The least mean loss is in {self.names[self.best]}."]
        if (self.zero, self.unit) != (0, 1):
            span = f"{self.zero:g} to {self.zero + self.unit:g}"
            notes.append(f"Protocols see {span} as 0 to 1. Regret is in the table's units.")
        return notes
