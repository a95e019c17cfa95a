"""Size calls by the clock. Results never depend on it, since every draw is addressed."""

import time
from collections.abc import Iterator

# A call copies a trial's fields in and out, which should be a small part of it.
_SECONDS_A_WORD = 30e-9


class Pace:
    """How many steps take about `seconds`, learned from calls that start small."""

    def __init__(self, words: int, seconds: float = 0.05, steps: int = 16) -> None:
        """`words` is the size of the fields."""
        self.seconds, self.steps = max(seconds, _SECONDS_A_WORD * words), steps

    def learn(self, steps: int, seconds: float) -> None:
        # A short call is timed badly, so growth is capped.
        fitting = int(steps * self.seconds / max(seconds, 1e-9))
        self.steps = max(1, min(fitting, 32 * max(steps, self.steps)))

    def blocks(self, steps: int, trials: int) -> Iterator[range]:
        """Cut `range(steps)` into blocks, timing what the caller does with each.

        Several trials share their storage, so they go through in one block.
        """
        first = 0
        while first < steps:
            last = steps if trials > 1 else min(first + self.steps, steps)
            block, began = range(first, last), time.perf_counter()
            yield block
            self.learn(len(block) * trials, time.perf_counter() - began)
            first = block.stop
