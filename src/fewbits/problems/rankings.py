import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits import rankings as rk
from fewbits.core.errors import InputError
from fewbits.core.kernel import out_of_line
from fewbits.core.machine import require_memory
from fewbits.core.parameters import Count, Real
from fewbits.core.primitives import frozen
from fewbits.core.randomness import Coins
from fewbits.core.record import Switch
from fewbits.problems import ballot_draws
from fewbits.problems.mallows_scores import ScoredByModel
from fewbits.rankings.blocks import Partition
from fewbits.rankings.columns import Columns
from fewbits.rankings.moves import position_sums
from fewbits.rankings.orders import Ints, inverse

if TYPE_CHECKING:
    from fewbits.rankings.files import Ballots, RankingFile

# Two centers whose fits differ by less than this share differ only by rounding.
_ROUNDING = 1e-12
_MOST_NAMES_SHOWN = 12


class Rankings(ScoredByModel):
    """Learn the Mallows fit of your own ranking file, from its ballots drawn i.i.d.

    A ballot's ties are broken at random each time that it is drawn. The truth is the fit to all
    the data, and any center that fits as well is a success.
    """

    path: Annotated[Path, Field(description="a PrefLib, CSV or Parquet file")]
    form: Annotated[
        Literal["orders", "ranks"] | None, Field(description="what a table of numbers holds")
    ] = None
    unlisted: Annotated[
        Literal["last", "unknown"] | None,
        Field(description='"last" puts the items that a ballot leaves out in a tie at its end'),
    ] = None
    columns: Annotated[
        list[str] | None, Field(description="a table's columns that hold the ranking")
    ] = None
    count: Annotated[
        str | None, Field(description='a table\'s column of voters per row, or "" for none')
    ] = None
    items: Annotated[
        Count | list[str] | None, Field(description="for a table of orders: all items, or how many")
    ] = None  # type: ignore[assignment]
    header: Annotated[
        bool | None, Field(description="whether a table's first row holds column names")
    ] = None
    time_limit: Annotated[
        Real, Field(ge=0, description="seconds to prove the file's center; 0 takes it unproven")
    ] = 60.0

    def setup(self) -> None:
        from fewbits.rankings.files import open_rankings

        # No `getattr` here: the fingerprint would take in all of `rk`, which grows with imports.
        file = open_rankings(
            self.path,
            form=self.form,
            columns=self.columns,
            count=self.count,
            items=self.items,
            header=self.header,
        )
        self.names, self.items = file.names, len(file.names)
        if self.items < 2:
            raise InputError(f"{self.path}: a ranking needs at least 2 items")
        partition = Partition.of(self.blocks, self.items)
        sketch = self._read(file)
        self.voters, self._notes = sketch.rankings, list(file.notes)
        # A tied pair is drawn either way half of the time.
        ties = self.voters * (1 - np.eye(self.items)) - sketch.counts - sketch.counts.T
        self.counts = sketch.counts + np.maximum(ties, 0) / 2
        with warnings.catch_warnings(action="ignore", category=rk.TimeLimitWarning):
            best = self._fit(None)
        # A search that the clock cut short would give each machine another truth.
        if best.timed_out:
            raise InputError(
                f"{self.path}: no center was proven the best in {self.time_limit:g} s. Raise "
                "time_limit, or set it to 0 to score against the best of a fixed search"
            )
        self.best_center = best.center
        self.least_cost, self._proven = self._cost(best), best.optimal
        self.tell(partition, best.center)
        # Against an unproven center, an answer may fit better, and then has its own spread.
        self.set_spreads(best.phi, fixed=best.optimal)
        # With a known center and no ties, a ballot has the same block sums at each draw.
        fixed = self.packed[: len(self.packed) * self.known_center]
        self.ballot_sums = ballot_draws.block_sums(
            fixed, self.places, self.block_of, len(partition)
        )

    def _read(self, file: RankingFile) -> rk.PairCounts:
        """Keep the ballots, and count their pairs in the same pass."""
        items, parts = len(self.names), []

        def kept() -> Iterator[Ballots]:
            cells = 0
            for ballots in file.ballots():
                self._require_whole(file, ballots)
                cells += len(ballots.orders) * items
                require_memory((12 if self.known_center else 9) * cells, f"{self.path}")
                if cells > ballot_draws.MOST_BALLOTS * items:
                    raise InputError(f"{self.path}: has over {ballot_draws.MOST_BALLOTS:,} rows")
                parts.append((*_completed(ballots, items), ballots.weights))
                yield ballots

        sketch = replace(file, ballots=kept).sketch("last")
        orders, tied, weights = map(np.concatenate, zip(*parts))
        self.voters_so_far, self.has_ties = np.cumsum(weights), Switch(bool(tied.any()))
        self.guide = ballot_draws.make_guide(self.voters_so_far)
        # Ties are broken at each draw. Without any, the ranks are all that is needed.
        kept_rows = len(orders) * self.has_ties
        self.orders, self.tied = orders[:kept_rows].copy(), tied[:kept_rows].copy()
        self.packed = ballot_draws.packed_ranks(orders[kept_rows:])
        return sketch

    def _require_whole(self, file: RankingFile, ballots: Ballots) -> None:
        items = len(self.names)
        if self.unlisted != "last" and (row := ballots.first_incomplete(items)) is not None:
            raise InputError(
                f"{file.place(ballots.lines[row])}: this ballot lists {ballots.lengths[row]} "
                f"of the {items} items, and protocols read whole rankings. Set "
                'unlisted = "last" if the others rank below those. If their places are '
                "unknown, the file can be fitted (fewbits rankings fit) but not simulated"
            )

    def _fit(self, center: Ints | None) -> rk.Fit:
        sketch = rk.PairCounts.from_matrix(self.counts, self.voters)
        return rk.fit(sketch, self.blocks, center, time_limit=self.time_limit)

    def _cost(self, fit: rk.Fit) -> float:
        return fit.distance if len(fit.phi) == 1 else -fit.log_likelihood

    def truth(self, coins: Coins) -> int:
        return coins.word(-1)  # The file is the truth, and this is the `sampling_seed`.

    def ballot(self, key: int, instance: int) -> int:
        word = Coins(key, instance).word(ballot_draws.POSITION)
        return ballot_draws.ballot(word, self.voters_so_far, self.guide)

    def ranks(self, truth: int, coins: Coins) -> Ints:
        row = self.ballot(coins._key, coins._instance)
        if self.has_ties:
            return self.untied_ranks(row, coins)
        return ballot_draws.ranks_of(self.packed, row, len(self.counts))

    def columns_of(self, truth: int, key: int, first: int, rows: int) -> Columns:
        if self.has_ties:
            return self.columns_one_by_one(truth, key, first, rows)
        table = self.voters_so_far, self.guide, self.packed
        return ballot_draws.draw_columns(key, first, rows, *table, len(self.counts))

    def add_block_sums(self, truth: int, key: int, first: int, rows: int, sums: Ints) -> None:
        if self.has_ties:
            self.add_sums_one_by_one(truth, key, first, rows, sums)
        else:
            table = self.voters_so_far, self.guide, self.ballot_sums
            ballot_draws.add_ballot_sums(key, first, rows, *table, sums)

    def block_sum(self, truth: int, key: int, first: int, rows: int, block: int) -> int:
        if self.has_ties or rows > 1:
            return self.one_of_the_sums(truth, key, first, rows, block)
        return int(self.ballot_sums[block, self.ballot(key, first)])

    @out_of_line
    def untied_ranks(self, row: int, coins: Coins) -> Ints:
        listed, tied, first = self.orders[row], self.tied[row], 0
        order = np.empty(len(listed), np.int64)
        for place in range(len(order)):
            if tied[place]:
                other = first + coins.below(place - first + 1, place)
                order[place] = order[other]
                order[other] = listed[place]
            else:
                order[place], first = listed[place], place
        return inverse(order)

    def fits_as_well(self, cost: float) -> bool:
        return bool(cost <= self.least_cost * (1 + _ROUNDING))

    def true_center(self, truth: int, center: Ints) -> Ints:
        is_best = self.fits_as_well(position_sums(self.counts, center).sum())
        best: Ints = frozen(center if is_best else self.best_center.copy())
        return best

    def true_model(self, truth: int, center: Ints) -> rk.Mallows:
        if (center != self.best_center).any():
            rival = self._fit(center)
            if self.fits_as_well(self._cost(rival)):
                return rk.Mallows(rival.center, rival.phi, self.partition)
        return rk.Mallows(self.best_center, self.spreads, self.partition)

    def sampling_seed(self, truth: int) -> int:
        return truth

    def notes(self) -> list[str]:
        shown = [self.names[item] for item in self.best_center[:_MOST_NAMES_SHOWN]]
        center = " > ".join(shown + ["…"] * (len(shown) < len(self.names)))
        phi = ", ".join(f"{spread:.6g}" for spread in self.spreads)
        notes = [
            f"{self.path.name} has {self.voters:,.15g} rankings of {len(self.names):,} items.",
            *self._notes,
            f"Its fit has the center {center}, and phi {phi}.",
        ]
        if self.has_ties:
            notes.append(
                "Ties and unlisted items are put in a random order, so phi is that of the "
                "rankings drawn, and differs from what `fewbits rankings fit` reports."
            )
        if not self._proven:
            notes.append("That center is not proven the best. One that fits as well is a success.")
        return notes


def _completed(ballots: Ballots, items: int) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    """Whole orders and their ties, with each ballot's unlisted items tied at its end."""
    rows, width = len(ballots.orders), min(ballots.orders.shape[1], items)
    if ballots.orders.shape[1] == items and ballots.orders.min(initial=0) >= 0:
        return ballots.orders.astype(np.int16), ballots.tied & (np.arange(items) > 0)
    # The extra column takes the gaps, which are −1.
    places = np.full((rows, items + 1), items)
    np.put_along_axis(places, ballots.orders[:, :width], np.arange(width), axis=1)
    tied = np.arange(items) > ballots.lengths[:, None]
    tied[:, 1:width] |= (ballots.tied & (ballots.orders >= 0))[:, 1:width]
    return np.argsort(places[:, :items], axis=1, kind="stable").astype(np.int16), tied
