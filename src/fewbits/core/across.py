"""The draws at one position of many instances, as vector code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.core.primitives import GAMMA, STRIDE, draw

NEXT_INSTANCE = np.uint64(STRIDE * GAMMA % 2**64)
"""Adding this to a seed moves its draws on by an instance, with no multiplication."""


@kernel
def draw_across(words: NDArray[np.int64], key: int, first: int, position: int) -> None:
    """Fill `words` with the draws at this position, of the instances from `first` on."""
    seed: Any = np.uint64(key)
    for i in range(len(words)):
        words[i] = draw(seed, first, position)
        seed += NEXT_INSTANCE
