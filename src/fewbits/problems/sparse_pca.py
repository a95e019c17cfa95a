import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.covariates import Vector
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel, out_of_line
from fewbits.core.pairs import MAX_PAIRED, pair_at, pair_count
from fewbits.core.parameters import Real, Whole
from fewbits.core.primitives import add_bits, borrowed, ones
from fewbits.core.randomness import Coins
from fewbits.core.signs import Signs
from fewbits.core.spikes import is_within
from fewbits.core.variates import draw_normals
from fewbits.problems.pair_search import OverPairs, PairProblem, PairSigns, PairTerms
from fewbits.problems.sparse_hide_and_seek import SparseHideAndSeek

Planted = tuple[int, int, int]
"""The correlated pair's number, and its two coordinates."""


class SpikyPairs(OverPairs):
    """Above its diagonal, x xᵀ is a multiple of an instance of sparse hide-and-seek."""

    when: ClassVar[Mapping[str, str]] = {"family": "spiky"}
    public = ("dim", "bias")

    def spike(self, truth: Planted, coins: Coins) -> tuple[int, int]:
        spike: tuple[int, int] = self.whole.products.spike(truth[0], coins)
        return spike


class GaussianProducts(PairTerms):
    when: ClassVar[Mapping[str, str]] = {"family": "gaussian"}
    public = ("dim", "bias")


class GaussianSigns(PairSigns):
    """Normals of correlation r have the same sign with probability ½ + arcsin(r)/π."""

    when = GaussianProducts.when
    public = ("dim", "bias")

    def setup(self) -> None:
        super().setup()
        self.bias = math.asin(self.whole.gap) / math.pi

    def sign_word(self, truth: Planted, coins: Coins, start: int, count: int) -> int:
        i, j = pair_at(start)
        if i + count <= j:
            return self.minuses(truth, coins, i, count) ^ (self.minuses(truth, coins, j, 1) & 1) - 1
        # Drawn once, since early pairs take many short runs from it.
        early, word, done = self.minuses(truth, coins, 0, 64), 0, 0
        while done < count:
            run = min(j - i, count - done)
            if j < 64:
                plus = early >> i ^ (early >> j & 1) - 1
            else:
                plus = self.minuses(truth, coins, i, run) if i else early
                plus ^= (self.minuses(truth, coins, j, 1) & 1) - 1
            word = word & ~(-1 << done) | plus << done
            i, j, done = 0, j + 1, done + run
        return word

    def count_by_columns(
        self, truth: Planted, batch: Signs, counts: NDArray[np.int64], start: int, columns: int
    ) -> None:
        # A word for each coordinate, with a bit for each instance.
        minuses = _minuses_by_coordinate(batch._data_key, batch._first, batch.size, columns)
        if _is_in_a_pair(truth[2], start, len(counts)):
            word = 0
            for row in range(batch.size):
                word |= int(self.whole.covariate(truth, batch._coins(row), truth[2]) < 0) << row
            minuses[truth[2]] = word
        _add_agreements(counts, start, minuses, batch.size)

    def minuses(self, truth: Planted, coins: Coins, first: int, count: int) -> int:
        """Which of up to 64 coordinates are negative, as a word's low bits."""
        word, lane = _minuses(coins, first, count), truth[2] - first
        if is_within(lane, count):
            word ^= ((word >> lane ^ self._is_minus(truth, coins)) & 1) << lane
        return word

    @out_of_line
    def _is_minus(self, truth: Planted, coins: Coins) -> int:
        return int(self.whole.covariate(truth, coins, truth[2]) < 0)


def _is_in_a_pair(coordinate: int, start: int, count: int) -> bool:
    """Whether one of these pairs has it."""
    (i, j), (last_i, last_j) = pair_at(start), pair_at(start + count - 1)
    if j == last_j:
        return coordinate == j or i <= coordinate <= last_i
    return coordinate <= last_j and (coordinate >= i or coordinate <= last_i or last_j > j + 1)


@kernel
def _minuses_by_coordinate(key: int, first: int, rows: int, columns: int) -> NDArray[np.int64]:
    """Of the independent normals in up to 64 instances from the `first` on."""
    minuses = np.zeros(columns + 7 & -8, np.int64)
    for left in range(0, len(minuses), 64):
        lanes = min(64, len(minuses) - left)
        for row in range(rows):
            add_bits(minuses, left, lanes, _minuses(Coins(key, first + row), left, 1), row)
    return minuses


@kernel
def _add_agreements(
    counts: NDArray[np.int64], start: int, minuses: NDArray[np.int64], rows: int
) -> None:
    (i, j), done = pair_at(start), 0
    while done < len(counts):
        run, second = min(j - i, len(counts) - done), minuses[j]
        for k in range(run):
            counts[np.uint64(done + k)] += rows - ones(minuses[np.uint64(i + k)] ^ second)
        i, j, done = 0, j + 1, done + run


class SparsePCA(PairProblem):
    """Find the one correlated pair among coordinates of variance 1 (Shamir 2014, Theorem 5).

    A spiky instance is ±√(active/2) at one random pair and 0 elsewhere. At the hidden pair the
    two signs agree with probability ½ + bias, a correlation of 2·bias/(active − 1). A gaussian
    instance is normal, and the hidden pair's correlation is 2·bias.
    """

    dim: Annotated[Whole, Field(ge=2, le=MAX_PAIRED, description="coordinates")]
    bias: Annotated[Real, Field(ge=0, le=0.5, description="sets the hidden pair's correlation")]
    family: Annotated[Literal["spiky", "gaussian"], Field(description="spiky or gaussian")] = (
        "spiky"
    )
    active: Annotated[
        Whole | None, Field(ge=2, description="spiky only: λ, the leading coordinates in use")
    ] = None

    public = ("dim", "nonzeros", "sparsity", "gap", "variance")
    reductions = (SpikyPairs, GaussianProducts, GaussianSigns)

    def setup(self) -> None:
        self.spiky, active = self.family == "spiky", self.active or self.dim
        if self.active is not None and not self.spiky:
            raise InputError("active applies only to the spiky family")
        if active > self.dim:
            raise InputError(f"active must be at most dim, {self.dim:,}, not {active:,}")
        self.pairs = pair_count(active)
        self.products = SparseHideAndSeek(dim=self.pairs, bias=self.bias)._prepared()
        self.nonzeros, self.variance = 2 if self.spiky else self.dim, float(active)
        # The correlation is also the gap between the top two eigenvalues.
        self.gap = 2 * self.bias / (active - 1 if self.spiky else 1)
        self.height, self.unshared = math.sqrt(active / 2), math.sqrt(1 - self.gap**2)

    def truth(self, coins: Coins) -> Planted:
        number = coins.below(self.pairs)
        i, j = pair_at(number)
        return number, i, j

    def is_best(self, truth: Planted, pair: int) -> bool:
        return pair == truth[0]

    def covariates(self, truth: Planted, coins: Coins, into: Vector, first: int) -> None:
        if self.spiky:
            into[0] = self.height * (2 * (coins.word(2) & 1) - 1)
            into[1] = into[0] * self.products.spike(truth[0], coins)[1]
            return
        _draw_independent(into, coins._key, coins._instance, first)
        if is_within(truth[2] - first, len(into)):
            into[truth[2] - first] = self.covariate(truth, coins, truth[2])

    def coordinates(self, truth: Planted, coins: Coins, into: NDArray[np.int64]) -> None:
        into[0], into[1] = pair_at(self.products.spike(truth[0], coins)[0])

    def covariate(self, truth: Planted, coins: Coins, coordinate: int) -> float:
        own = _independent(coins, coordinate)
        if coordinate == truth[2]:
            return self.gap * _independent(coins, truth[1]) + self.unshared * own
        return own


def _minuses(coins: Coins, first: int, count: int) -> int:
    """Which of up to 64 independent normals are negative, as a word's low bits.

    Signs are drawn apart from sizes, so that a protocol that reads only signs gets 64 a draw.
    """
    word, near = coins.word(-1 - (first >> 6)) >> (first & 63), 64 - (first & 63)
    if near < count:
        word = word & ~(-1 << near) | coins.word(-2 - (first >> 6)) << near
    return word


def _independent(coins: Coins, coordinate: int) -> float:
    return math.copysign(coins.normal(coordinate), -(_minuses(coins, coordinate, 1) & 1))


@kernel
def _draw_independent(into: Vector, key: int, instance: int, first: int) -> None:
    """`_independent`, from coordinate `first` on."""
    values = borrowed(into)
    draw_normals(values, key, instance, first)
    for done in range(0, len(values), 64):
        part = values[done : done + 64].view(np.int64)
        minuses = _minuses(Coins(key, instance), first + done, len(part))
        for k in range(len(part)):
            part[k] = part[k] & (1 << 63) - 1 | minuses >> k << 63
