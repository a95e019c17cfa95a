import math

import numpy as np

from fewbits.core.fields import Fields, UInt, width_for
from fewbits.core.kernel import out_of_line, uncompiled
from fewbits.core.protocol import OneShot
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.problems.order_counts import add_column_swaps, keep_columns
from fewbits.problems.orders import Answer, Orders
from fewbits.protocols.mallows.common import RankingProtocol
from fewbits.protocols.mallows.numbering import (
    DIGIT,
    MOST_ITEMS_IN_A_WORD,
    from_numbers,
    to_number,
    to_numbers,
    to_word,
)
from fewbits.protocols.mallows.pairs import as_matrix, count_pairs
from fewbits.rankings.columns import COLUMNS, ranks_from_v, side_by_side, v_from_ranks
from fewbits.rankings.orders import Ints


class WholeRanking(RankingProtocol, OneShot):
    """Each machine sends as many of its rankings as fit, in ⌈log₂ items!⌉ bits each."""

    def setup(self) -> None:
        pairs = count_pairs(self.items)
        last = math.factorial(self.items) - 1
        width = width_for(last)
        self.last = np.array([last >> at & (1 << DIGIT) - 1 for at in range(0, width + 1, DIGIT)])
        self.sent = max(1, min(self.bits // width, self.batch))
        self.digits, self.positions = width // DIGIT, np.arange(self.items)
        self.in_columns = side_by_side(self.items, self.sent, 0)
        self.message = Fields(
            low=UInt(DIGIT, size=(self.sent, self.digits)),
            top=UInt(width % DIGIT, size=self.sent),
        )
        # The latest numbers wait on the board, to be read side by side.
        self.board = Fields(
            swaps=UInt(size=pairs), heard=UInt(), waiting=UInt(size=(self.digits + 1, COLUMNS))
        )

    def encode(self, message: View, batch: Orders, step: Step) -> None:
        if self.sent == 1:
            self.write(message, 0, batch.ranks(0))
        else:
            self.encode_several(message, batch)

    def write(self, message: View, row: int, ranks: Ints) -> None:
        if self.items <= MOST_ITEMS_IN_A_WORD:
            word = to_word(ranks)
            for digit in range(self.digits):
                message.low[row, digit], word = word & (1 << DIGIT) - 1, word >> DIGIT
            message.top[row] = word
        else:
            number = to_number(ranks, self.positions, self.digits + 1)
            for digit in range(self.digits):
                message.low[row, digit] = number[digit]
            message.top[row] = number[self.digits]

    @out_of_line
    def encode_several(self, message: View, batch: Orders) -> None:
        if not self.in_columns:
            for row in range(self.sent):
                self.write(message, row, batch.ranks(row))
            return
        for start in range(0, self.sent, COLUMNS):
            v = v_from_ranks(batch.columns(start, self.sent), self.positions)
            numbers = to_numbers(v, self.digits + 1)
            for n in range(min(self.sent - start, COLUMNS)):
                for digit in range(self.digits):
                    message.low[start + n, digit] = numbers[digit, n]
                message.top[start + n] = numbers[self.digits, n]

    def absorb(self, board: View, message: View, step: Step) -> None:
        for row in range(self.sent):
            if not self.is_a_ranking(message, row):
                continue
            column = board.heard % COLUMNS
            for digit in range(self.digits):
                board.waiting[digit, column] = message.low[row, digit]
            board.waiting[self.digits, column] = message.top[row]
            board.heard += 1
            if column == COLUMNS - 1:
                board.swaps += self.waiting_swaps(board, COLUMNS)

    def is_a_ranking(self, message: View, row: int) -> bool:
        """Flipped bits can make a number of items! or more."""
        digit, value = self.digits, message.top[row]
        while digit and value == self.last[digit]:
            digit -= 1
            value = message.low[row, digit]
        return bool(value <= self.last[digit])

    @out_of_line
    def waiting_swaps(self, board: View, count: int) -> Ints:
        ranks = ranks_from_v(from_numbers(board.waiting, self.items), self.positions)
        swaps = np.zeros(len(board.swaps), np.int64)
        keep_columns(ranks, count)
        add_column_swaps(ranks, self.positions, swaps)
        return swaps

    @uncompiled
    def decide(self, board: View, step: Step) -> Answer:
        swaps = board.swaps + self.waiting_swaps(board, board.heard % COLUMNS)
        # If the channel lost every message, each pair counts as even.
        swaps, rankings = (swaps, board.heard) if board.heard else (swaps + 1, 2)
        return self.fit(as_matrix(self.items, swaps, rankings), rankings, step)
