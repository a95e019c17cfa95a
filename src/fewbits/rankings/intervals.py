"""An interval for one block's φ, from its likelihood averaged over the plausible centers."""

import math
from statistics import NormalDist

import numpy as np

from fewbits.core.exponentials import exponentials
from fewbits.core.kernel import kernel
from fewbits.rankings.geometric import penalty, theta_of
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.spreads import block_log_likelihood, block_theta

_MOST_SUMS = 400
# The curve is followed until its log has fallen this far below the interval's own threshold.
_DEPTH = 10.0


def block_interval(sums: Floats, positions: Ints, exposure: Floats, level: float) -> Floats:
    """`sums` are the block's sums of V around centers drawn from the posterior, or a known one.

    The interval spans the likelihood-ratio interval, which can reach 0 and 1, and the equal-tailed
    posterior one, which keeps its coverage when the sum is a small count. In large samples they
    are the same.
    """
    if math.isnan(block_theta(sums[0], positions, exposure)):
        return np.array([0.0, 1.0])
    tail = (1 - level) / 2
    drop = NormalDist().inv_cdf(tail) ** 2 / 2
    totals, repeats = sums.copy(), np.ones(1, np.int64)
    if len(sums) > 1:
        picks = ((np.arange(_MOST_SUMS) + 0.5) / _MOST_SUMS * len(sums)).astype(int)
        totals, repeats = np.unique(np.sort(sums)[picks], return_counts=True)
    return np.array(_ends(totals, repeats, positions, exposure, tail, drop))


@kernel
def _ends(
    totals: Floats, repeats: Ints, positions: Ints, exposure: Floats, tail: float, drop: float
) -> tuple[float, float]:
    low = _edge(totals[0], positions, exposure, 0.0, drop + _DEPTH)
    high = _edge(totals[-1], positions, exposure, 1.0, drop + _DEPTH)
    points = 513 if len(positions) < 10_000 else 65
    grid, roots = np.empty(points), np.empty(points)
    for point in range(points):
        grid[point] = high if point == points - 1 else low + point * ((high - low) / (points - 1))
        roots[point] = math.sqrt(grid[point])
    density = _average_likelihood(grid, totals, repeats, positions, exposure)
    # Each end takes the prior that favours it: uniform in √φ below, and in φ above.
    root, upper = _quantile(roots, density, tail), _quantile(grid, density, 1 - tail)
    first, last = _crossing(grid, density, drop, 1), _crossing(grid, density, drop, -1)
    return min(root * root, first), max(upper, last)


def _average_likelihood(
    grid: Floats, totals: Floats, repeats: Ints, positions: Ints, exposure: Floats
) -> Floats:
    """Each total's curve is first scaled to the same area."""
    theta, shared, curve = np.empty(len(grid)), np.empty(len(grid)), np.empty(len(grid))
    for point in range(len(grid)):
        theta[point] = theta_of(grid[point])
        shared[point] = block_log_likelihood(theta[point], 0.0, positions, exposure)
    density = np.zeros(len(grid))
    for row in range(len(totals)):
        for point in range(len(grid)):
            curve[point] = shared[point] - penalty(theta[point], totals[row])
        own, area = exponentials(curve, _highest(curve), 1.0), 0.0
        for point in range(1, len(grid)):
            area += own[point] + own[point - 1]
        for point in range(len(grid)):
            density[point] += repeats[row] / area * own[point]
    return density


def _highest(values: Floats) -> float:
    highest = -math.inf
    for value in values:
        highest = value if value > highest else highest
    return highest


@kernel
def _quantile(grid: Floats, density: Floats, share: float) -> float:
    below = np.zeros(len(grid))
    for point in range(1, len(grid)):
        width = grid[point] - grid[point - 1]
        below[point] = below[point - 1] + (density[point] + density[point - 1]) * width
    wanted = share * below[-1]
    for point in range(1, len(grid)):
        if below[point] > wanted:
            return _between(
                grid, point - 1, point, below[point - 1] - wanted, below[point] - wanted
            )
    return float(grid[-1])


@kernel
def _crossing(grid: Floats, density: Floats, drop: float, direction: int) -> float:
    """Coming in from one end, where the density's log first gets within `drop` of its highest."""
    bar = _highest(density) * math.exp(-drop)
    start = inside = 0 if direction > 0 else len(grid) - 1
    while density[inside] < bar:
        inside += direction
    if inside == start:
        return float(grid[start])
    under = math.log(max(density[inside - direction] / bar, 1e-300))
    return _between(grid, inside - direction, inside, under, math.log(density[inside] / bar))


def _between(grid: Floats, first: int, second: int, under: float, over: float) -> float:
    """Where a line that has these two heights at two points of the grid is at 0."""
    return float(grid[first] + (grid[second] - grid[first]) * (under / (under - over)))


@kernel
def _edge(total: float, positions: Ints, exposure: Floats, end: float, depth: float) -> float:
    """A φ between the likeliest and `end`, just past where the log-likelihood falls by `depth`."""
    theta = block_theta(total, positions, exposure)
    floor = block_log_likelihood(theta, total, positions, exposure) - depth
    best = math.exp(-theta)
    inside, outside = best, end
    while abs(outside - inside) > 0.1 * abs(inside - best) + 1e-15 * outside + 1e-300:
        middle = (inside + outside) / 2
        if block_log_likelihood(theta_of(middle), total, positions, exposure) < floor:
            outside = middle
        else:
            inside = middle
    return outside
