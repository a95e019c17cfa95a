"""Mean estimation and SGD: the samplers, the scores and the protocols."""

import numpy as np
import pytest
from checks import FALSE_ALARM, in_both_modes
from scipy import integrate, optimize, special, stats

import fewbits as fb
from fewbits.core.randomness import DATA, TRUTH, Coins, stream_key, trial_key
from fewbits.problems import (
    GaussianMean,
    LeastSquares,
    Logistic,
    TableLeastSquares,
    TableLogistic,
    TableMean,
)
from fewbits.protocols import SGD, CompressedMean, CompressedSGD, SampleMean

Z = stats.norm.isf(FALSE_ALARM / 2)


def assert_moments(samples, expected):
    bar = stats.norm.isf(FALSE_ALARM / 2 / np.size(expected)) * stats.sem(samples)
    assert (np.abs(np.mean(samples, axis=0) - expected) <= bar + 1e-12).all()


def scores(result):
    return result.table.column(1).to_numpy()


def batch_of(kind, problem, size):
    problem = problem._prepared()
    return kind(size, 0, 11, problem, problem.truth(Coins(3, 0)), -1)


def examples(batch):
    features, labels = zip(*map(batch.example, range(batch.size)))
    return np.array(features), np.array(labels)


@pytest.fixture
def table(tmp_path):
    def write(**columns):
        rows = np.column_stack(list(columns.values()))
        np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header=",".join(columns), comments="")
        return tmp_path / "t.csv"

    return write


A, B, NOISE = np.random.default_rng(0).standard_normal((3, 200))


def test_gaussian_points_have_their_moments():
    batch = batch_of(fb.Points, GaussianMean(dim=4, norm=3, noise=0.5), 4000)
    points = np.array([batch.point(row) for row in range(batch.size)])
    noise = points - batch._truth
    assert np.linalg.norm(batch._truth) == pytest.approx(3)
    assert_moments(noise, np.zeros(4))
    assert_moments(noise[:, :, None] * noise[:, None], np.eye(4) / 4)
    assert batch.mean() == pytest.approx(points.mean(axis=0))
    assert (batch.mean_at(np.array([3, 1])) == batch.mean()[[3, 1]]).all()
    with pytest.raises(IndexError, match="coordinate outside"):
        batch.mean_at(np.array([-1]))


def test_the_direction_is_uniform():
    problem = GaussianMean(dim=3)._prepared()
    heights = [problem.truth(Coins(key, 0))[0] for key in range(1000)]
    assert stats.kstest(heights, stats.uniform(-1, 2).cdf).pvalue > FALSE_ALARM  # Archimedes.


def test_least_squares_has_its_moments_and_its_risk():
    batch = batch_of(fb.Examples, LeastSquares(dim=3, norm=2, noise=0.5, condition=4), 5000)
    (x, y), variances = examples(batch), np.array([4, 2, 1]) * 3 / 7
    best, weights = batch._truth / np.sqrt(variances), np.array([1.0, -1.0, 0.5])
    assert_moments(x[:, :, None] * x[:, None], np.diag(variances))
    assert_moments(np.c_[y**2, (y - x @ best) ** 2], [4.25, 0.25])
    excess = ((x @ weights - y) ** 2 - (x @ best - y) ** 2) / 2
    assert_moments(excess, batch._problem.score(batch._truth, weights))
    assert batch.gradient(weights) == pytest.approx((x @ weights - y) @ x / len(y))


def test_logistic_labels_have_their_chances_and_their_risk():
    batch = batch_of(fb.Examples, Logistic(dim=3, norm=2), 5000)
    (x, y), best, weights = examples(batch), batch._truth, np.array([1.0, -1.0, 0.5])
    assert_moments((y - special.expit(x @ best))[:, None] * np.c_[x, np.ones(len(y))], np.zeros(4))
    loss, least = (np.logaddexp(0, x @ w) - y * (x @ w) for w in (weights, best))
    assert_moments(loss - least, batch._problem.score(best, weights))
    assert batch.gradient(weights) == pytest.approx((special.expit(x @ weights) - y) @ x / len(y))


@pytest.mark.parametrize(
    ("norm", "weight"), [(0, 1), (0.5, 0.6), (1, -30), (20, 3), (3, 3), (4, 4.1)]
)
def test_logistic_risk_is_the_mean_divergence(norm, weight):
    def divergence(z):
        chance = special.expit(norm * z)
        excess = np.logaddexp(0, weight * z) - np.logaddexp(0, norm * z)
        return stats.norm.pdf(z) * (excess - chance * (weight - norm) * z)

    score = Logistic(dim=1, norm=norm)._prepared().score(np.array([norm], float), [weight])
    assert score == pytest.approx(integrate.quad(divergence, -12, 12, points=[0])[0], abs=1e-11)


def test_a_table_serves_its_rows_evenly(table):
    batch = batch_of(fb.Points, TableMean(path=table(a=[5, 1, 9], b=[50, 10, 90])), 900)
    rows, counts = np.unique([batch.point(row) for row in range(900)], axis=0, return_counts=True)
    assert rows.tolist() == [[1, 10], [5, 50], [9, 90]]
    assert stats.chisquare(counts).pvalue > FALSE_ALARM
    assert batch.mean_at(np.array([1]))[0] == batch.mean()[1]
    assert batch._problem.score(batch._truth, [6, 48]) == 5


def test_table_least_squares_ignores_units_constants_and_repeats(table):
    y = 7 + 3 * A + NOISE
    path = table(a=1e150 * A + 1e151, flat=0 * A, Y=y, b=B, again=B)
    batch = batch_of(fb.Examples, TableLeastSquares(path=path, target="y"), 2000)
    problem, x = batch._problem, np.c_[stats.zscore(np.c_[A, B, B]), np.ones(200)]
    least = np.linalg.lstsq(x[:, [0, 1, 3]], stats.zscore(y))[1][0] / 400
    weights = np.array([0.5, 1, -2, 0.3])
    risk = np.mean((x @ weights - stats.zscore(y)) ** 2) / 2
    assert problem.score(0, weights) == pytest.approx(risk - least)
    features, labels = examples(batch)
    assert_moments((features @ weights - labels) ** 2 / 2, risk)
    assert "Left out as constant: 'flat'." in problem.notes()


def test_table_least_squares_finds_the_least_risk(table):
    problem = TableLeastSquares(path=table(a=A, b=A + B, y=A + NOISE), target="y")._prepared()
    least = np.linalg.lstsq(np.c_[A, B, np.ones(200)], stats.zscore(A + NOISE))[1][0] / 400
    assert problem.score(0, np.zeros(3)) == pytest.approx(0.5 - least)


def test_nearly_collinear_columns_do_not_hide_the_least_logistic_risk(table):
    y = B + NOISE > 0
    plain = TableLogistic(path=table(a=A, b=B, y=y), target="y")._prepared()
    skewed = TableLogistic(path=table(a=A, b=A + 1e-9 * B, y=y), target="y")._prepared()
    assert skewed.least_risk == pytest.approx(plain.least_risk)


def test_a_long_table_has_its_logistic_risk(table):
    a, b = np.random.default_rng(1).normal(size=(2, 20_000))
    problem = TableLogistic(path=table(a=a, y=a > b), target="y")._prepared()
    predictions = 0.3 * stats.zscore(a) - 0.1
    risk = np.mean(np.logaddexp(0, predictions) - (a > b) * predictions)
    assert problem.score(0, [0.3, -0.1]) + problem.least_risk == pytest.approx(risk, abs=1e-12)
    features, labels = examples(batch_of(fb.Examples, problem, 2000))
    assert_moments(features[:, 0] * labels, np.mean(stats.zscore(a) * (a > b)))


def test_table_logistic_finds_the_least_risk(table):
    y = A + NOISE > 0
    path = table(a=A, b=B, y=2 + 3 * y)
    problem = TableLogistic(path=path, target="y", columns=["a"])._prepared()
    x = np.c_[stats.zscore(A), np.ones(200)]
    best = optimize.minimize(lambda w: np.mean(np.logaddexp(0, x @ w) - y * (x @ w)), [0, 0])
    assert problem.score(0, best.x) == pytest.approx(0, abs=1e-8)
    assert problem.score(0, [0, 0]) == pytest.approx(np.log(2) - best.fun)


def test_separable_classes_are_noted(table):
    problem = TableLogistic(path=table(a=A, b=B, y=A > B), target="y")._prepared()
    assert problem.score(0, np.zeros(3)) == pytest.approx(np.log(2))
    assert "separable" in problem.notes()[-1]


@pytest.mark.parametrize(
    ("cls", "parameters", "cause"),
    [
        (TableLogistic, {"target": "a"}, "the target must have two values, not 200"),
        (TableLeastSquares, {"target": "flat"}, "'flat' is the same in every row"),
        (TableLeastSquares, {"target": "flatt"}, "did you mean 'flat'"),
        (TableMean, {}, "32-bit floats would not carry"),
    ],
)
def test_bad_tables_are_refused(table, cls, parameters, cause):
    with pytest.raises(fb.InputError, match=cause):
        cls(path=table(a=1e40 * A, flat=0 * A), **parameters)._prepared()


@pytest.mark.parametrize(
    ("parameters", "run", "cause"),
    [
        ({"compressor": "topk"}, {}, "unknown compressor 'topk'; did you mean 'top-k'"),
        ({"compressor": {"width": 16}}, {}, "compressor needs a name"),
        ({"compressor": {"name": "top-k", "width": 9}}, {}, "top-k: width should be 16, 32 or 64"),
        ({}, {"bits": 20}, "the least that works here is 33"),
        ({"compressor": "elias-qsgd"}, {"bits": 20}, "the least that works here is 45"),
        ({"error_feedback": True}, {"machines": 2, "state_bits": 319}, "keeps 320 bits on each"),
        ({}, {"bits": None}, "needs a budget"),
    ],
)
def test_bad_settings_are_refused(parameters, run, cause):
    with pytest.raises(fb.InputError, match=cause):
        fb.simulate(
            GaussianMean(dim=10), CompressedMean(**parameters), **{"steps": 4, "bits": 99} | run
        )


@pytest.mark.parametrize(("width", "peer"), [(1, 0.569), (2, 0.1326), (3, 0.0356), (4, 0.0095)])
def test_eden_matches_srrcomp(width, peer):
    problem, bits = GaussianMean(dim=8192, noise=0), 8192 * width + 32
    result = fb.simulate(problem, CompressedMean(), bits=bits, steps=1, trials=400, workers=1)
    # The peer's values have no interval. Allow for their last digit, and for a mean of 50 vectors.
    error = np.std(scores(result)) * np.sqrt(1 / 400 + 1 / 50)
    assert result["squared_error"].mean == pytest.approx(peer, abs=Z * error + 5e-5)
    assert result.bits_used == bits


def test_compression_error_averages_out_over_machines():
    run = {"bits": 1032, "steps": 50, "batch": 4, "workers": 1}
    result = fb.simulate(GaussianMean(dim=1000, norm=20), CompressedMean(), **run)
    assert_moments(scores(result), (250 + (np.pi / 2 - 1) * (400 + 250)) / 50)


def test_dropped_messages_do_not_shrink_the_mean():
    problem, run = GaussianMean(dim=3, noise=0), {"steps": 40, "trials": 3, "workers": 1}
    result = fb.simulate(problem, SampleMean(compiled=False), drop_rate=0.5, **run)
    assert result["squared_error"].mean < 1e-25


def test_sgd_at_a_constant_rate_is_its_numpy_twin():
    problem, key, seen = LeastSquares(dim=3)._prepared(), trial_key(0, 0), []
    truth, weights = problem.truth(Coins(stream_key(key, TRUTH), 0)), np.zeros(3)
    for t in range(20):
        x, y = examples(fb.Examples(2, 2 * t, stream_key(key, DATA), problem, truth, -1))
        seen.append(weights := weights - 0.1 * (x @ weights - y) @ x / 2)
    answer = np.average(seen, axis=0, weights=np.arange(1, 21) * np.arange(2, 22))
    run = {"steps": 20, "batch": 2, "trials": 1, "workers": 1}
    result = fb.simulate(LeastSquares(dim=3), SGD(rate=0.1, compiled=False), **run)
    assert scores(result)[0] == pytest.approx(np.sum((answer - truth) ** 2) / 2)


@pytest.mark.slow
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_diverging_weights_stop_the_run(compiled):
    with pytest.raises(fb.FewbitsError, match="NaN does not fit"):
        fb.simulate(LeastSquares(dim=20), SGD(rate=50, compiled=compiled), steps=999, workers=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scale", "norm", "batch"), [(1, 1, 1), (1, 1, 20), (1, 30, 1), (1e-3, 1, 1), (1e3, 1, 1)]
)
def test_default_steps_come_near_least_squares_at_any_scale(scale, norm, batch):
    """With top-1 and feedback. The exact fit's excess risk is noise² · dim / 2n."""
    problem = LeastSquares(dim=16, norm=scale * norm, noise=scale)
    protocol = CompressedSGD(compressor="top-k", error_feedback=True)
    run = {"bits": 36, "steps": 20_000, "machines": 4, "state_bits": 512, "trials": 10}
    result = fb.simulate(problem, protocol, batch=batch, workers=1, **run)
    assert result["excess_risk"].mean < 3 * scale**2 * 8 / (20_000 * batch)


class OwnProtocol(fb.OneShot):
    """The example in the manual."""

    compiled = True
    reads = fb.Points

    def setup(self):
        self.codec = fb.compressors.QSGD().fitted(self.dim, self.bits)
        self.message = fb.Fields(**self.codec.fields)
        self.board = fb.Fields(total=fb.Float(size=self.dim))

    def encode(self, message, batch, step):
        self.codec.encode(message, batch.mean(), step)

    def absorb(self, board, message, step):
        board.total += self.codec.decode(message, step)

    def decide(self, board, step):
        return board.total / self.steps


@pytest.mark.slow
@pytest.mark.parametrize("bits", [50, 200])
def test_a_users_protocol_can_hold_a_compressor(bits):
    problem, run = GaussianMean(dim=20), {"bits": bits, "steps": 9, "trials": 5, "workers": 1}
    built_in = fb.simulate(problem, CompressedMean(compressor="qsgd", compiled=False), **run)
    assert in_both_modes(problem, OwnProtocol(), **run).table.equals(built_in.table)


@pytest.mark.slow
def test_real_tables(data):
    run, path = {"steps": 20, "trials": 2, "workers": 1}, data / "tables/wdbc.csv"
    problem, variance = (
        TableMean(path=path),
        np.loadtxt(path, delimiter=",", skiprows=1).var(0).sum(),
    )
    in_both_modes(problem, SampleMean(), **run)
    result = fb.simulate(problem, SampleMean(), steps=50, trials=4000, workers=1)
    assert_moments(scores(result), variance / 50)

    problem = TableLeastSquares(path=data / "tables/digits.csv", target="pixel_4_4")
    early = in_both_modes(problem, SGD(), **run)["excess_risk"].mean
    assert fb.simulate(problem, SGD(), **run | {"steps": 50_000})["excess_risk"].mean < early / 50


@pytest.mark.slow
def test_logistic_sgd_on_a_table(table):
    problem = TableLogistic(path=table(a=A, b=B, y=A + NOISE > 0), target="y")
    in_both_modes(problem, SGD(), steps=20, trials=2, workers=1)
    result = fb.simulate(problem, SGD(), steps=10_000, trials=50, workers=1)
    assert 0 < result["excess_risk"].mean < 3 * 3 / 20_000


@pytest.mark.parametrize("parent", [GaussianMean, TableMean])
def test_every_reader_gets_the_points_that_a_subclass_draws(tmp_path, parent):
    class Fixed(parent):
        def point_coordinate(self, truth, coins, coordinate):
            return 10.0 + coordinate

    np.save(path := tmp_path / "table.npy", np.random.default_rng(0).normal(size=(9, 3)))
    problem = Fixed(path=path) if parent is TableMean else Fixed(dim=3)
    batch = fb.Points(4, 0, 1, problem._prepared(), np.zeros(3), -1)
    for read in batch.mean(), batch.mean_at(np.arange(3)), batch.point(1):
        assert list(read) == [10, 11, 12]
