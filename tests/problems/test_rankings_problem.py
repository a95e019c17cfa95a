"""The rankings problem: what it draws from a file, and what it takes for the truth."""

import subprocess
import sys
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from checks import FALSE_ALARM, assert_rate
from mallows_cases import BALLOTS, batch_of, drawn
from ray import cloudpickle
from scipy.stats import chisquare

import fewbits as fb
from fewbits import protocols
from fewbits import rankings as rk
from fewbits.core.native.objects import Lowered
from fewbits.problems import Rankings
from fewbits.problems.ballot_draws import one_of
from fewbits.workers.job import Source

# The file's ballots as groups of tied items, with their voters.
GROUPS = [
    (8, [[2], [0], [1], [4], [3]]),
    (6, [[0], [1], [2], [3, 4]]),
    (5, [[1], [2], [0], [3, 4]]),
    (1, [[0, 2, 4], [3], [1]]),
]


def law():
    chances = Counter()
    for voters, groups in GROUPS:
        orders = [()]
        for group in groups:
            orders = [order + way for order in orders for way in permutations(group)]
        chances.update({order: voters / 20 / len(orders) for order in orders})
    return chances


def table(tmp_path, *rows):
    path = tmp_path / "votes.csv"
    path.write_text("\n".join(["first,second,third", *(",".join(row) for row in rows)]))
    return path


def test_ballots_are_drawn_by_their_voters_with_ties_broken_evenly():
    seen, chances = Counter(map(tuple, drawn(BALLOTS, 6000)[0].tolist())), law()
    assert seen.keys() == chances.keys()
    expected = [6000 * chances[order] for order in seen]
    assert chisquare(list(seen.values()), expected).pvalue > FALSE_ALARM


@pytest.mark.parametrize("rows", [1, 3, 5003, 2**30 - 1, 2**30])
def test_a_word_picks_its_share_of_the_rows(rows):
    words = np.random.default_rng(0).integers(-(2**63), 2**63, 200).tolist()
    for word in *words, 0, -1, -(2**63), 2**63 - 1:
        assert one_of(rows, word) == (word % 2**64 >> 11) * rows >> 53


@pytest.mark.parametrize(("items", "weighted"), [(2, False), (8, True), (13, False), (300, True)])
def test_every_way_to_read_a_file_gives_its_ballots(tmp_path, items, weighted):
    orders = rk.Mallows(np.arange(items), 0.3).sample(7, seed=1)
    voters = np.arange(1, 8) if weighted else np.ones(7, int)
    path, names = tmp_path / "votes.csv", ",".join(f"item {item}" for item in range(items))
    rows = np.column_stack([voters, rk.to_ranks(orders) + 1])
    np.savetxt(path, rows, "%d", ",", header=f"count,{names}", comments="")
    batch = batch_of(Rankings(path=path, form="ranks", known_center=True), 2100)
    chances = np.array([batch._coins(row).uniform(-1) for row in range(2100)])
    expected = np.repeat(orders, voters, axis=0)[(chances * voters.sum()).astype(int)]
    assert all((batch.order(row) == expected[row]).all() for row in range(50))
    assert (rk.to_ranks(expected[5:105]) == batch.columns(5, 105)[:, :100].T).all()
    far = rk.kendall(expected, batch._problem.center)
    for parts in 1, 3, 2100:
        assert (batch.block_sums(parts)[:, 0] == far.reshape(parts, -1).sum(axis=1)).all()


def test_a_process_that_never_read_the_file_finds_the_same_compiled_code():
    problem = Source(BALLOTS).problem
    script = (
        "import pickle, sys; from fewbits.core.native.objects import Lowered;"
        "print(Lowered(pickle.load(sys.stdin.buffer)).type)"
    )
    command, pickled = [sys.executable, "-c", script], cloudpickle.dumps(problem)
    printed = subprocess.run(command, input=pickled, capture_output=True, check=True).stdout
    assert printed.decode().strip() == str(Lowered(problem).type)


@pytest.mark.parametrize("blocks", [None, [3, 2]])
def test_the_truth_is_the_fit_to_the_law_that_is_drawn(blocks):
    best = rk.fit(list(law()), blocks, weights=list(law().values()))
    problem = Source(Rankings(**BALLOTS.parameters | {"blocks": blocks})).problem
    assert problem.score(0, (best.center, best.phi)) == pytest.approx((1, 0, 0, 0, 0), abs=1e-7)
    assert problem.score(0, (best.center[::-1], best.phi))[:2] == (0, 10)
    assert "random order" in " ".join(problem.notes())


def test_every_optimal_center_is_a_success(tmp_path):
    problem = Source(Rankings(path=table(tmp_path, "abc", "bca", "cab"))).problem
    for center in permutations(range(3)):
        names = "".join(problem.names[item] for item in center)
        success, distance, *errors = problem.score(0, (center, problem.spreads))
        assert success == (names in "abcab") == (distance == 0)
        assert (max(errors) == 0) == success


def test_a_known_center_is_that_of_the_fit():
    problem = Rankings(**BALLOTS.parameters | {"known_center": True})
    run = {"bits": 64, "steps": 50, "trials": 1, "workers": 1}
    result = fb.simulate(problem, protocols.BlockSums(compiled=False), **run)
    best = rk.fit(list(law()), weights=list(law().values()))
    phi = rk.fit(drawn(problem, 50)[0], center=best.center).phi
    assert result["phi_error"].mean == pytest.approx(abs(phi - best.phi)[0])


@pytest.mark.parametrize(
    "protocol", [protocols.PairCounts(compiled=False), protocols.Borda(share=0.7, compiled=False)]
)
def test_ties_do_not_favour_the_order_in_which_a_file_numbers_its_items(tmp_path, protocol):
    # On two ballots, a fair rule is right as often as one ballot is. Favouring a > b gives 0.84.
    path = table(tmp_path, *["abc"] * 3, *["bac"] * 2)
    steps = 2 if protocol.baseline else 3
    result = fb.simulate(Rankings(path=path), protocol, bits=99, steps=steps, trials=250, workers=1)
    assert_rate(result, 0.6)


@pytest.mark.parametrize("unlisted", [None, "unknown"])
def test_unlisted_items_must_be_said_to_come_last(unlisted):
    with pytest.raises(fb.InputError, match=r'13: this ballot lists 3 of .* unlisted = "last"'):
        Source(Rankings(**BALLOTS.parameters | {"unlisted": unlisted}))


def test_a_truth_that_depends_on_the_clock_is_refused(tmp_path):
    path = tmp_path / "noise.csv"
    orders = rk.Mallows(np.arange(60), 1.0).sample(5, seed=1)
    path.write_text("\n".join(",".join(f"item {item}" for item in order) for order in orders))
    with pytest.raises(fb.InputError, match="no center was proven the best in 1e-09 s"):
        Source(Rankings(path=path, header=False, time_limit=1e-9))
    problem = Source(Rankings(path=path, header=False, time_limit=0)).problem
    assert "not proven" in problem.notes()[-1]


@pytest.mark.parametrize(
    ("name", "form", "distance", "phi"),
    [
        ("preflib/00009-00000001.soc", None, 1295, 0.625432),
        ("preflib/00052-00000070.soc", None, 929, 0.764103),
        ("preflib/00015-00000001.soc", None, 14459, None),
        ("csv/apa1980_ranks.csv", "ranks", 26967, 0.930355),
    ],
)
def test_the_truth_of_real_files(data, name, form, distance, phi):
    problem = Source(Rankings(path=data / "rankings" / name, form=form)).problem
    assert problem.least_cost == distance
    assert phi is None or problem.spreads == pytest.approx([phi], abs=1e-6)


@pytest.mark.slow
def test_pairs_find_the_center_of_a_real_file_where_borda_cannot(data):
    problem = Rankings(path=data / "rankings/preflib/00009-00000001.soc")
    for protocol, bits, success in [
        (protocols.PairCounts(), None, 1),
        (protocols.PairBand(), 500, 1),
        (protocols.PairQueries(), 18, 1),
        (protocols.PairsInDoubt(), 4, 1),
        (protocols.Borda(), 500, 0),
    ]:
        result = fb.simulate(problem, protocol, bits=bits, steps=300_000, trials=5, workers=1)
        assert result["success"].mean == success, protocol


def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(tmp_path):
    (path := tmp_path / "ballots.csv").write_text("2,1,3\n3,1,2\n1,3,2\n2,3,1\n")
    with pytest.raises(fb.InputError, match=r'^rankings: .*Set form = "'):
        Source(Rankings(path=path))
