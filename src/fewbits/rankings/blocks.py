"""Partitions of the center's positions into blocks that share a spread."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fewbits.core.errors import InputError, unknown
from fewbits.core.kernel import kernel
from fewbits.rankings.orders import Floats, Ints, as_integers, refuse_order

Blocks = Sequence[int] | Sequence[Sequence[int]] | Ints | str | None


class Partition:
    """Block b holds the positions `members[starts[b]:starts[b + 1]]`, which count from 0."""

    def __init__(self, members: Ints, sizes: Ints) -> None:
        self.members = members
        self.sizes = sizes
        self.starts = np.zeros(len(sizes) + 1, np.int64)
        np.add.accumulate(sizes, out=self.starts[1:])

    @classmethod
    def of(cls, blocks: Blocks | Partition, items: int) -> Partition:
        """Read sizes, lists of positions, "each", or None for one block."""
        if isinstance(blocks, Partition):
            if len(blocks.members) == items:
                return blocks
            blocks = blocks.plain()
        if blocks is None:
            return cls(np.arange(items), np.array([items]))
        if isinstance(blocks, str):
            if blocks != "each":
                raise InputError(unknown("blocks", blocks, ["each"]))
            return cls(np.arange(items), np.ones(items, np.int64))
        if not hasattr(blocks, "__len__") or not len(blocks):
            raise InputError(f"blocks must be sizes or lists of positions, not {blocks!r}")
        if hasattr(blocks[0], "__len__"):
            lists = [as_integers(block, "a block's positions") for block in blocks]
            if any(block.ndim != 1 for block in lists):
                raise InputError("blocks must be all sizes or all lists of positions")
            members, sizes = np.concatenate(lists), np.array([len(block) for block in lists])
        else:
            members, sizes = np.arange(items), as_integers(blocks, "block sizes").copy()
        if sizes.min() < 1:
            raise InputError("every block must hold at least one position")
        if sizes.sum() != items:
            raise InputError(f"the blocks hold {sizes.sum()} positions, not the {items} items")
        if not np.array_equal(np.sort(members), np.arange(items)):
            refuse_order(members, items, "the list of block positions")
        return cls(members, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, block: int) -> Ints:
        return self.members[self.starts[block] : self.starts[block + 1]]

    @cached_property
    def labels(self) -> Ints:
        """The block of each position."""
        labels = np.zeros(len(self.members), np.int64)
        if len(self) > 1:
            labels[self.members] = np.arange(len(self)).repeat(self.sizes)
        return labels

    def add_up(self, by_position: Floats) -> Floats:
        return np.add.reduceat(by_position[self.members], self.starts[:-1])

    def plain(self) -> list[int] | list[list[int]]:
        """Sizes if the blocks follow one another, and otherwise lists of positions."""
        if len(self) == 1 or (np.diff(self.labels) >= 0).all():
            return [int(size) for size in self.sizes]
        return [[int(position) for position in self[block]] for block in range(len(self))]


@kernel
def add_up_blocks(by_position: Floats, members: Ints, starts: Ints) -> Floats:
    sums = np.zeros(len(starts) - 1)
    for block in range(len(sums)):
        for member in range(starts[block], starts[block + 1]):
            sums[block] += by_position[members[member]]
    return sums
