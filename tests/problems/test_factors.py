"""The linear algebra of table problems, against LAPACK."""

import numpy as np
import pytest
from scipy import optimize, stats

from fewbits import InputError
from fewbits.problems import TableLogistic, factors
from fewbits.problems.columns import standardized

RNG = np.random.default_rng(0)
PLAIN = RNG.normal(size=(1301, 11))
TABLES = {
    "plain": PLAIN,
    "one-hot": np.c_[np.eye(5)[RNG.integers(5, size=1301)], np.ones(1301), PLAIN[:, :3]],
    "powers": np.vander(RNG.random(1301), 11),
    "wide": RNG.normal(size=(7, 19)),
}


@pytest.mark.parametrize("name", TABLES)
def test_least_squares_fits_as_lapack_does(name):
    x = TABLES[name]
    y = np.random.default_rng(1).normal(size=len(x))
    weights, factor = factors.least_squares(x, y)
    assert x @ weights == pytest.approx(x @ np.linalg.lstsq(x, y)[0], abs=1e-7)
    assert factor.T @ factor == pytest.approx(x.T @ x, abs=1e-10)
    assert len(factor) == np.linalg.matrix_rank(x)


def test_the_least_logistic_risk_leaves_out_rows_that_a_column_settles(tmp_path):
    a, is_rare = PLAIN[:, 0], np.arange(1301) < 9
    y = (a + PLAIN[:, 1] > 0) | is_rare
    np.save(tmp_path / "table.npy", np.c_[a, is_rare, ~is_rare, y])
    problem = TableLogistic(path=tmp_path / "table.npy", target="column_4")._prepared()
    margins = (np.c_[a, np.ones(1301)] * (2 * y - 1)[:, None])[~is_rare]
    best = optimize.minimize(lambda w: np.logaddexp(0, -margins @ w).sum(), [0, 0])
    assert problem.least_risk == pytest.approx(best.fun / 1301, abs=1e-11)


def test_an_outlier_leaves_the_least_logistic_risk_right_or_is_refused(tmp_path):
    x, y = PLAIN[:, :2].copy(), PLAIN[:, :3].sum(axis=1) > 0

    def least_risk(outlier):
        x[0, 1] = outlier if y[0] else -outlier
        np.save(tmp_path / "table.npy", np.c_[x, y])
        return TableLogistic(path=tmp_path / "table.npy", target="column_3")._prepared().least_risk

    margins = (np.c_[x, np.ones(1301)] * (2 * y - 1)[:, None])[1:]
    best = optimize.minimize(lambda w: np.logaddexp(0, -margins @ w).sum(), [0, 0, 0])
    assert least_risk(1e8) == pytest.approx(best.fun / 1301, abs=1e-10)
    with pytest.raises(InputError, match="'column_2' has outliers"):
        least_risk(1e12)


def test_standardized_columns_may_come_in_any_order():
    values, chosen = PLAIN * np.geomspace(1e-310, 1e300, 11), np.array([0, 7, 10, 2])
    cells = standardized(values, chosen, np.abs(values).max(axis=0))
    assert cells == pytest.approx(stats.zscore(PLAIN[:, chosen]), abs=1e-9)
