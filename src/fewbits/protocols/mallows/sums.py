"""Sums of V entries: counting them in few bits, and the spreads that they point to."""

import math

import numpy as np

from fewbits.core.errors import InputError
from fewbits.core.fields import MAX_WIDTH, width_for
from fewbits.core.linking import prebuilt
from fewbits.protocols.mallows.common import RankingProtocol
from fewbits.rankings.blocks import Partition
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.spreads import block_theta


@prebuilt
def likeliest_spreads(means: Floats, members: Ints, starts: Ints) -> Floats:
    """The φ of each block of a `Partition`, from its mean sum of V. It uses `means` up."""
    once = np.ones(len(members))
    for block in range(len(means)):
        positions = members[starts[block] : starts[block + 1]]
        means[block] = math.exp(-block_theta(means[block], positions, once))
    return means


def in_units(amount: int, unit: int, chance: float) -> int:
    """Rounded at random, to be right on average."""
    return amount if unit == 1 else int(amount * (1 / unit) + chance)


def sum_width(largest: int, rankings: int) -> int:
    """The bits of a sum to which each ranking adds at most `largest`."""
    if (width := width_for(int(largest) * rankings)) > MAX_WIDTH:
        raise InputError(f"a sum over {rankings:,} rankings this long can pass {MAX_WIDTH} bits")
    return width


def _uniform_sum(largest: int, rankings: int) -> int:
    """The mean sum at φ = 1. A larger sum gives φ = 1 too, so a counter can stop here."""
    return (int(largest) * rankings + 1) // 2


def counter_width(largest: int, rankings: int) -> int:
    """The bits of a counter whose unit is 1."""
    return min(width_for(_uniform_sum(largest, rankings)), sum_width(largest, rankings))


def counter_unit(largest: int, rankings: int, width: int) -> int:
    return -(-_uniform_sum(largest, rankings) // ((1 << width) - 1))


class BlockProtocol(RankingProtocol):
    """For a known center, with a statistic for each block: the sum of its V entries."""

    def set_up_blocks(self) -> None:
        """Number the blocks that have a statistic: all but one that holds only position 0."""
        self.require_known_center()
        partition = Partition.of(self.blocks, self.items)
        largest = np.add.reduceat(partition.members, partition.starts[:-1])
        self.members, self.starts = partition.members, partition.starts
        self.counted = np.flatnonzero(largest)
        self.largest = largest[self.counted]

    def spreads(self, means: Floats) -> Floats:
        """The likeliest φ of every block, from each statistic's mean for one ranking."""
        sums = np.zeros(len(self.starts) - 1)
        for b in range(len(means)):
            sums[self.counted[b]] = means[b]
        return likeliest_spreads(sums, self.members, self.starts)
