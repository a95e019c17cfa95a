import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rankings import naive

from fewbits import rankings as rk
from fewbits.core.errors import InputError

ORDERS = rk.Mallows(naive.shuffled(7), [0.4, 0.8], [3, 4]).sample(1300, seed=1)
WEIGHTS = np.arange(1300) % 5
PARTS = ("counts", "groups", "subsets", "rankings", "names", "unlisted")


def assert_same(first, second):
    for part in PARTS:
        assert np.array_equal(getattr(first, part), getattr(second, part)), part


@pytest.mark.parametrize("scale", [1, 0.37, 2**19, 2**19 + 1, 10**11])
def test_counts_of_complete_orders(scale):
    sketch = rk.PairCounts(7).update(ORDERS, WEIGHTS * scale)
    expected = naive.pair_counts(np.argsort(ORDERS), WEIGHTS * scale)
    assert sketch.counts == pytest.approx(expected, rel=1e-13)
    assert sketch.rankings == pytest.approx(WEIGHTS.sum() * scale)
    assert sketch.complete


@given(
    st.lists(st.lists(st.sampled_from([1, 2, 3, 7, np.nan]), min_size=5, max_size=5), min_size=1)
)
def test_counts_of_ballots_with_ties_and_gaps(ranks):
    weights = 1 + np.arange(len(ranks))
    for unlisted, meant in (("unknown", ranks), ("last", np.nan_to_num(ranks, nan=99))):
        sketch = rk.PairCounts(5, unlisted=unlisted).update_ranks(ranks, weights)
        assert (sketch.counts == naive.pair_counts(meant, weights)).all()


@pytest.mark.parametrize("weights", [np.ones(1300), WEIGHTS, WEIGHTS / 8])
@pytest.mark.parametrize("kind", ["lists", "ties"])
def test_many_ballots_at_once_count_as_they_do_a_few_at_a_time(kind, weights):
    random = np.random.default_rng(0)
    if kind == "lists":
        add, rows = rk.PairCounts.update, np.where(random.random((1300, 7)) < 0.5, -1, ORDERS)
    else:
        add, rows = rk.PairCounts.update_ranks, ORDERS // random.integers(1, 8, (1300, 1))
    apart = rk.PairCounts(7, unlisted="last")
    for start in range(0, 1300, 50):
        add(apart, rows[start : start + 50], weights[start : start + 50])
    assert_same(add(rk.PairCounts(7, unlisted="last"), rows, weights), apart)
    assert apart.groups[2:].all()


@given(st.lists(st.integers(0, 1300), max_size=6))
def test_any_split_gives_the_same_sketch_and_fit(cuts):
    streamed, merged, sums = rk.PairCounts(7), rk.PairCounts(7), rk.BlockSums(ORDERS[0], [3, 4])
    for rows in reversed(np.split(np.arange(1300), sorted(cuts))):
        streamed.update(ORDERS[rows], WEIGHTS[rows])
        merged.merge(rk.PairCounts(7).update(ORDERS[rows], WEIGHTS[rows]))
        sums.merge(rk.BlockSums(ORDERS[0], [3, 4]).update(ORDERS[rows], WEIGHTS[rows]))
    repeated = np.repeat(ORDERS, WEIGHTS, axis=0)
    assert_same(streamed, rk.PairCounts(7).update(repeated))
    assert_same(merged, streamed)
    assert rk.fit(merged).phi == rk.fit(repeated).phi
    assert (rk.fit(sums).phi == rk.fit(merged, [3, 4], ORDERS[0]).phi).all()


@given(
    ballots=st.lists(
        st.tuples(
            st.lists(st.sampled_from([1, 2, 3, np.nan]), min_size=4, max_size=4),
            st.integers(0, 10**9),
            st.integers(0, 2),
        ),
        min_size=1,
        max_size=12,
    ),
    unlisted=st.sampled_from(["last", "unknown"]),
    order=st.permutations(range(3)),
)
def test_saved_sketches_of_partial_ballots_merge_in_any_order(
    tmp_path_factory, ballots, unlisted, order
):
    sites = [rk.PairCounts(4, names="abcd", unlisted=unlisted) for _ in range(3)]
    for ranks, weight, site in ballots:
        sites[site].update_ranks(ranks, weight)
    merged, path = rk.PairCounts(4), tmp_path_factory.getbasetemp() / "site.npz"
    for site in order:
        sites[site].save(path)
        merged.merge(rk.PairCounts.load(path))
    ranks, weights, _ = zip(*ballots)
    assert_same(
        merged, rk.PairCounts(4, names="abcd", unlisted=unlisted).update_ranks(ranks, weights)
    )


def test_a_refused_update_adds_nothing():
    sketch = rk.PairCounts(3)
    with pytest.raises(InputError, match="row 1 of the orders holds 1 more than once"):
        sketch.update([[0, 1, 2], [1, 1, 2]])
    assert_same(sketch, rk.PairCounts(3))


def test_a_fit_is_not_changed_by_later_updates():
    sketch = rk.PairCounts(7).update(ORDERS[:9])
    early = rk.fit(sketch)
    sketch.update(ORDERS)
    assert (early.intervals == rk.fit(ORDERS[:9]).intervals).all()


def test_a_sketch_from_a_matrix():
    sketch = rk.PairCounts(7).update(ORDERS)
    assert_same(rk.PairCounts.from_matrix(sketch.counts, 1300), sketch)
    assert rk.fit(rk.PairCounts.from_matrix(sketch.counts)).likelihood == "pairwise"


def small_sketch():
    sketch = rk.PairCounts(3, names=["tea", "café", "water"], unlisted="unknown")
    return sketch.update_ranks([[1, 2, 3], [2, 1, np.nan], [1, 1, 2]], [3, 2, 0.5])


def test_save_and_load(tmp_path):
    small_sketch().save(tmp_path / "votes")
    assert_same(rk.PairCounts.load(tmp_path / "votes"), small_sketch())
    assert [path.name for path in tmp_path.iterdir()] == ["votes"]


def test_a_file_of_version_1_loads():
    assert_same(rk.PairCounts.load(Path(__file__).with_name("sketch-v1.npz")), small_sketch())


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    small_sketch().save(tmp_path / "votes")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(InputError, match="No space left"):
        rk.PairCounts(2).save(tmp_path / "votes")
    assert_same(rk.PairCounts.load(tmp_path / "votes"), small_sketch())
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"header": json.dumps({"format": "fewbits pair counts", "version": 2})},
            "version 2.*upgr",
        ),
        ({"header": json.dumps({"format": "other"})}, "not a saved sketch"),
        ({"counts": np.array([[None] * 3] * 3)}, "damaged"),
        ({"counts": -np.ones((3, 3))}, "not negative"),
        ({"groups": np.zeros(2)}, "wrong shape"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, message):
    small_sketch().save(tmp_path / "good")
    with np.load(tmp_path / "good") as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        rk.PairCounts.load(tmp_path / "bad.npz")


def test_a_missing_or_cut_file_is_refused(tmp_path):
    path = tmp_path / "votes"
    with pytest.raises(InputError, match="can't be read"):
        rk.PairCounts.load(path)
    small_sketch().save(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        rk.PairCounts.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rk.PairCounts(0), "from 1"),
        (lambda: rk.PairCounts(10**6), "known center"),
        (lambda: rk.PairCounts(3, unlisted="lats"), "did you mean 'last'"),
        (lambda: rk.PairCounts(3, names="ab"), "as many names"),
        (lambda: rk.PairCounts(3).update([[0, 1, 2], [0, -1, 1]]), "row 1 lists 2 of the 3"),
        (lambda: rk.PairCounts(3).update([0, 1, 3]), "holds 3"),
        (lambda: rk.PairCounts(3).update([0, 1, 2], [-1]), "not negative"),
        (lambda: rk.PairCounts(3).update([0, 1, 2], [1, 1]), "as many weights"),
        (lambda: rk.PairCounts(3).update([0, 1, 2], tied=[True]), "tied has shape"),
        (lambda: rk.PairCounts(3).update_ranks([1, 2]), "shape"),
        (lambda: rk.PairCounts(3).merge(rk.PairCounts(4)), "3 and 4 items"),
        (lambda: small_sketch().merge(rk.PairCounts(3, names="abc")), "different item names"),
        (lambda: small_sketch().merge(rk.PairCounts(3, unlisted="last")), "differently"),
        (lambda: rk.PairCounts.from_matrix([[0, 1], [1, 0]], 3), "add up to the 3"),
        (lambda: rk.PairCounts.from_matrix([[0, 1], [1, 0]], np.inf), "add up to the inf"),
        (lambda: rk.PairCounts.from_matrix([[0, 1]]), "square"),
        (lambda: rk.BlockSums([0, 1]).merge(rk.BlockSums([1, 0])), "different centers"),
        (lambda: rk.BlockSums([0, 1]).merge(rk.BlockSums([0, 1], "each")), "different blocks"),
        (lambda: rk.BlockSums([0, 1]).update([0, 1, 2]), "3 items each"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
