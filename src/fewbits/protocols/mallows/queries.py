"""Machines that are asked only which of two items they put first."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fewbits.core.fields import Fields, Index, UInt, width_for
from fewbits.core.kernel import out_of_line, uncompiled
from fewbits.core.linking import prebuilt
from fewbits.core.parameters import Real
from fewbits.core.protocol import Messages, OneShot, Serial
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.problems.orders import Answer, Orders
from fewbits.protocols.mallows.common import RankingProtocol
from fewbits.protocols.mallows.pairs import (
    as_matrix,
    count_pairs,
    list_pairs,
    pair_number,
    spread_from_pairs,
)
from fewbits.protocols.turns import turn
from fewbits.rankings.moves import descend
from fewbits.rankings.orders import Floats, Ints

# How often in a trial the coordinator works out what is in doubt.
_PLANS = 64


class Questions(RankingProtocol, Messages):
    """A message says, for each of a few pairs, how many of the batch's rankings swap it."""

    def set_up_questions(self, fewest: int) -> None:
        """Take the most comparisons that fit. A count over r rankings takes ⌈log₂(r + 1)⌉ bits."""
        self.pairs = count_pairs(self.items)
        plans = [
            (min(self.bits // width, self.pairs), min(self.batch, (1 << width) - 1))
            for width in range(1, width_for(self.batch) + 1)
            if self.bits // width >= fewest
        ]
        self.questions, self.rows = max(plans, key=lambda p: p[0] * p[1], default=(fewest, 1))
        self.members = list_pairs(self.items, self.pairs)
        self.message = Fields(swaps=Index(self.rows + 1, size=self.questions))

    def place_at(self, turns: int, length: int, start: int) -> int:
        """Where so many turns end, in a queue that is asked round and round from `start`."""
        # The first remainder only keeps the product within a word, and a division is slow.
        return (start + (turns % length if turns >> 32 else turns) * self.questions) % length

    def in_rotation(self, step: Step, steps: int) -> int:
        """For a rotation that lasts this many steps."""
        start = step.fixed.below(self.pairs, -1)
        return self.place_at(turn(step, steps, self.machines), self.pairs, start)

    def reply(self, message: View, batch: Orders, queue: Ints, place: int) -> None:
        for row in range(self.rows):
            ranks, at, members = batch.ranks(row), place, self.members
            for slot in range(self.questions):
                pair, at = np.uint64(queue[np.uint64(at)]), at + 1 if at + 1 < len(queue) else 0
                early, late = np.uint32(members[0, pair]), np.uint32(members[1, pair])
                message.swaps[slot] += int(ranks[late] < ranks[early])

    def fit_shares(self, board: View, step: Step) -> Answer:
        """The fit to each pair's share of swaps. A pair that was never asked counts as even."""
        shares = np.where(board.asked > 0, board.swaps / np.maximum(board.asked, 1), 0.5)
        return self.fit(as_matrix(self.items, shares, 1.0), 1.0, step)

    def spread(self, swaps: Ints, asked: Ints, center: Ints) -> Floats:
        if not (heard := asked > 0).any():
            return np.ones(1)
        return spread_from_pairs(
            self.members.compress(heard, 1), swaps[heard] / asked[heard], center
        )


class PairQueries(Questions, OneShot):
    """Each machine compares as many pairs as fit, and all pairs take turns.

    With blocks, the bits must be enough for every pair to be asked once.
    """

    def setup(self) -> None:
        self.set_up_questions(-(-count_pairs(self.items) // self.steps) if self.blocks[1:] else 1)
        self.board = Fields(swaps=UInt(size=self.pairs), asked=UInt(size=self.pairs))
        self.queue = np.arange(self.pairs)
        self.needs_perfect_channel = len(self.blocks) > 1  # Or a pair might go unheard.

    def encode(self, message: View, batch: Orders, step: Step) -> None:
        self.reply(message, batch, self.queue, self.in_rotation(step, self.steps))

    def absorb(self, board: View, message: View, step: Step) -> None:
        # The pairs follow one another, but for a wrap, and so are added in vector code.
        place, done = self.in_rotation(step, self.steps), 0
        while done < self.questions:
            count = min(self.questions - done, self.pairs - place)
            board.swaps[place : place + count] += message.swaps[done : done + count]
            board.asked[place : place + count] += self.rows
            place, done = 0, done + count

    @uncompiled
    def decide(self, board: View, step: Step) -> Answer:
        center, phi = self.fit_shares(board, step)
        return center, phi if len(phi) > 1 else self.spread(board.swaps, board.asked, center)


class PairsInDoubt(Questions, Serial):
    """One spread: survey all pairs in turn, then ask about those that are still in doubt.

    A pair is in doubt if its items are neighbours in the best order so far, or if its majority
    does not back that order. The narrowest margins are asked first. The spread comes from the
    survey alone, since asking until a pair is settled biases its share.
    """

    share: Annotated[Real, Field(gt=0, le=1, description="of the steps, for the survey")] = 0.2

    def setup(self) -> None:
        self.require_hidden_center_and_one_spread()
        self.set_up_questions(1)
        self.survey = max(round(self.share * self.steps), 1)
        self.period = max((self.steps - self.survey) // _PLANS, 1)
        self.board = Fields(
            swaps=UInt(size=self.pairs),
            asked=UInt(size=self.pairs),
            surveyed=UInt(size=(2, self.pairs)),
            order=Index(self.items, size=self.items),
            queue=Index(self.pairs, size=self.pairs),
            length=UInt(),
            planned=UInt(1),
        )

    def start(self, board: View, step: Step) -> None:
        board.order = step.fixed.permutation(self.items)
        board.queue, board.length = np.arange(self.pairs), self.pairs

    def place(self, board: View, step: Step) -> int:
        if step.number < self.survey:
            return self.in_rotation(step, self.survey)
        return self.place_at(step.offset, board.length, 0)

    def encode(self, message: View, batch: Orders, board: View, step: Step) -> None:
        self.reply(message, batch, board.queue[: board.length], self.place(board, step))

    def absorb(self, board: View, message: View, step: Step) -> None:
        place, length = self.place(board, step), board.length
        for slot in range(self.questions):
            pair = np.uint64(board.queue[np.uint64(place)])
            place = place + 1 if place + 1 < length else 0
            board.swaps[pair] += message.swaps[slot]
            board.asked[pair] += self.rows
        # The survey's last message may be lost, and until a plan no question depends on an answer.
        if not board.planned and step.number + 1 >= self.survey:
            board.surveyed[0], board.surveyed[1], board.planned = board.swaps, board.asked, 1
            self.plan(board)
        elif step.number >= self.survey and step.offset + 1 == self.period:
            self.plan(board)

    @out_of_line
    def plan(self, board: View) -> None:
        order, queue = np.empty(self.items, np.int64), np.empty(self.pairs, np.int64)
        for position in range(self.items):
            order[position] = board.order[position]
        in_doubt = _queue_up(board.swaps, board.asked, self.members, order, queue)
        board.order, board.queue = order, queue
        board.length = max((in_doubt + 1) // 2, self.questions)

    @uncompiled
    def decide(self, board: View, step: Step) -> Answer:
        center = self.fit_shares(board, step)[0]
        swaps, asked = board.surveyed if board.planned else (board.swaps, board.asked)
        return center, self.spread(swaps, asked, center)


@prebuilt
def _queue_up(swaps: Ints, asked: Ints, members: Ints, order: Ints, queue: Ints) -> int:
    """Improve `order`, and count the pairs in doubt. They lead the queue; near pairs come next."""
    items, leads = len(order), np.zeros((2, len(order), len(order)))
    for pair in range(len(queue)):
        early, late, lead = members[0, pair], members[1, pair], asked[pair] - 2 * swaps[pair]
        leads[0, early, late] = leads[1, late, early] = max(lead, 0)
        leads[0, late, early] = leads[1, early, late] = max(-lead, 0)
    descend(leads[0], leads[1], np.ones((items, 1)), order)
    pairs, keys, in_doubt = np.empty_like(queue), np.full(len(queue), np.inf), 0
    for nearest in range(len(queue)):
        first, second = order[members[0, nearest]], order[members[1, nearest]]
        pairs[nearest], backing = pair_number(items, first, second), leads[0, first, second]
        if nearest < items - 1 or backing == 0:
            keys[nearest], in_doubt = backing + leads[1, first, second], in_doubt + 1
    for place, nearest in enumerate(np.argsort(keys, kind="mergesort")):
        queue[place] = pairs[nearest]
    return in_doubt
