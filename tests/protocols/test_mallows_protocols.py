"""The protocols for rankings, against `rk.fit` on the same rankings and against exact formulas."""

import math
import re
from itertools import permutations

import numpy as np
import pytest
from checks import assert_rate, in_both_modes, job_of
from mallows_cases import BALLOTS, CASES, HIDDEN, KNOWN, drawn
from scipy.optimize import brentq
from scipy.stats import binom

import fewbits as fb
from fewbits import rankings as rk
from fewbits.problems import Mallows
from fewbits.protocols import (
    BlockSums,
    Borda,
    PairBand,
    PairCounts,
    PairQueries,
    PairsInDoubt,
    QuantizedBlocks,
    WholeRanking,
)
from fewbits.protocols.mallows.numbering import DIGIT, from_numbers, to_number, to_numbers, to_word
from fewbits.protocols.mallows.pairs import list_pairs, spread_from_pairs
from fewbits.rankings.columns import COLUMNS
from fewbits.workers.loop import HEAR, SPEAK
from fewbits.workers.runner import Runner, Trials

PLENTY = 10**6
UNEQUAL = Mallows(items=6, phi=[0.1, 0.9], blocks=[3, 3])
SCATTERED = Mallows(items=5, phi=[0.3, 0.8], blocks=[[0, 2, 4], [1, 3]], known_center=True)


def run(problem, protocol, trials=1, **settings):
    """Interpreted, which saves compiling. Another test holds the modes equal."""
    plain = type(protocol)(**protocol.parameters | {"compiled": False})
    return fb.simulate(problem, plain, trials=trials, workers=1, **settings)


def kept(problem, protocol, trials, **settings):
    """The protocol after its setup, and a row of its memory or board for each trial."""
    job = job_of(problem, protocol, **settings)
    state = Trials.fresh(job, range(trials))
    Runner(job).advance(state, range(settings["steps"]), SPEAK | HEAR)
    return job.protocol, state.kept


def assert_answer(result, problem, true_center, center, phi):
    assert result["kendall_error"].mean == rk.kendall(center, true_center)
    error = math.sqrt(np.nansum((np.array(phi) - problem.phi) ** 2))
    assert result["phi_error"].mean == pytest.approx(error, abs=1e-9)


def assert_mean(values, exact):
    assert abs(np.mean(values) - exact) <= 4 * np.std(values) / math.sqrt(len(values))


@pytest.mark.parametrize(("steps", "batch"), [(45, 1), (5, 9)])
@pytest.mark.parametrize(
    ("problem", "protocol"),
    [
        *((p, PairCounts()) for p in (HIDDEN, UNEQUAL, KNOWN, SCATTERED)),
        *((p, WholeRanking()) for p in (HIDDEN, UNEQUAL, Mallows(items=70, phi=0.2))),
        *((p, PairQueries()) for p in (HIDDEN, UNEQUAL, KNOWN)),
        *((p, c()) for p in (KNOWN, SCATTERED) for c in (BlockSums, QuantizedBlocks)),
        (HIDDEN, PairBand()),
    ],
    ids=lambda value: value.name,
)
def test_with_enough_bits_it_is_the_fit_to_the_same_rankings(problem, protocol, steps, batch):
    orders, center = drawn(problem, 45, seed=2)
    fit = rk.fit(orders, problem.blocks, center if problem.known_center else None)
    result = run(problem, protocol, bits=PLENTY, steps=steps, batch=batch, seed=2)
    assert_answer(result, problem, center, fit.center, fit.phi)


def test_majority_misses_the_center_of_unequal_spreads_and_likelihood_finds_it():
    settings = {"steps": 1, "batch": 20_000, "trials": 4}
    assert run(UNEQUAL, PairCounts(), **settings)["success"].mean == 1
    assert run(UNEQUAL, PairCounts(method="majority"), **settings)["kendall_error"].mean == 3


def test_success_on_two_items_is_binomial():
    # Four rankings, each right with chance 1/(1 + φ), and a fair coin on a tie.
    right = binom(4, 1 / 1.6)
    result = run(Mallows(items=2, phi=0.6), PairCounts(), steps=4, trials=600)
    assert_rate(result, right.sf(2) + right.pmf(2) / 2)


@pytest.mark.parametrize(("steps", "batch"), [(60, 1), (4, 15), (1, 60)])
@pytest.mark.parametrize(("bits", "rough"), [(PLENTY, 48), (9 * 8 + 15, 31)])
def test_borda_against_numpy(steps, batch, bits, rough):
    orders, center = drawn(HIDDEN, 60, seed=1)
    sums = rk.to_ranks(orders[:rough]).sum(axis=0)
    assert len(set(sums)) == 9
    fit = rk.fit(orders[rough:], center=np.argsort(sums))
    result = run(HIDDEN, Borda(), bits=bits, steps=steps, batch=batch, seed=1)
    assert_answer(result, HIDDEN, center, fit.center, fit.phi)


@pytest.mark.parametrize(("steps", "batch"), [(90, 1), (6, 15)])
def test_the_band_against_a_search_of_all_orders(steps, batch):
    problem, (items, rough, counted) = Mallows(items=7, phi=0.75), (7, 27, 63)
    orders, center = drawn(problem, 90, seed=5)
    sums = rk.to_ranks(orders[:rough]).sum(axis=0)
    assert len(set(sums)) == items
    order, ranks = np.argsort(sums), rk.to_ranks(orders[rough:])
    pairs = [(order[a], order[b], b - a) for b in range(items) for a in range(b)]
    band = {(a, b): (ranks[:, b] < ranks[:, a]).sum() for a, b, apart in pairs if apart <= 2}

    def against(center, pairs):
        swaps = ((band.get((a, b), 0), center.index(a) < center.index(b)) for a, b, *_ in pairs)
        return sum(count if kept else counted - count for count, kept in swaps)

    best = min(permutations(range(items)), key=lambda center: against(center, pairs))
    assert best != tuple(order)

    def excess(phi):
        gaps = np.array([abs(best.index(a) - best.index(b)) for a, b in band])
        kept = (gaps + 1) / (1 - phi ** (gaps + 1)) - gaps / (1 - phi**gaps)
        return counted * (1 - kept).sum() - against(best, band)

    bits = items * 3 + len(band) * 6
    result = run(problem, PairBand(), bits=bits, steps=steps, batch=batch, seed=5)
    assert result.bits_used == bits
    assert_answer(result, problem, center, best, [brentq(excess, 0.01, 0.999)])


@pytest.mark.parametrize("items", [2, 5, 300])
@pytest.mark.parametrize("phi", [0, 1e-12, 0.003, 0.5, 0.985, 1 - 1e-9, 1])
def test_pairs_swapped_at_their_exact_rates_give_the_spread(items, phi):
    model = rk.Mallows(np.random.default_rng(0).permutation(items), phi)
    members = list_pairs(items, items - 1)
    # Chances near 1 have no digits for a tiny φ, so each pair is listed in the center's order.
    members = np.where(np.diff(model.places[members], axis=0) > 0, members, members[::-1])
    swapped = model.pair_marginals()[members[1], members[0]]
    assert spread_from_pairs(members, swapped, model.center) == pytest.approx(
        [phi], rel=1e-11, abs=0
    )


def test_narrow_block_counters_are_right_on_average():
    protocol, memory = kept(KNOWN, BlockSums(compiled=False), 300, bits=12, steps=20)
    assert protocol.units.tolist() == [2, 5]
    sums = rk.Mallows(range(9), KNOWN.phi, KNOWN.blocks).mean_v[1:].reshape(2, 4).sum(axis=1)
    for block in range(2):
        assert_mean(memory[:, block] * protocol.units[block], 20 * sums[block])


def test_a_counter_that_stops_at_the_uniform_mean_loses_nothing():
    # 14 rankings of two items sum to at most 14, and three bits stop at 7.
    problem, seen = Mallows(items=2, phi=1, known_center=True), set()
    for seed in range(8):
        swapped = drawn(problem, 14, seed)[0][:, 0].sum()
        result = run(problem, BlockSums(), bits=3, steps=14, seed=seed)
        assert result["phi_error"].mean == pytest.approx(1 - min(swapped / (14 - swapped), 1))
        seen.add(np.sign(swapped - 7))
    assert seen >= {-1, 1}


@pytest.mark.parametrize("bits", [1, 2, 5])
def test_quantized_sums_are_right_on_average(bits):
    board = kept(KNOWN, QuantizedBlocks(compiled=False), 1500, bits=bits, steps=2, batch=2)[1]
    means = board[:, :2].view(np.float64) / board[:, 2:]
    exact = rk.Mallows(range(9), KNOWN.phi, KNOWN.blocks).mean_v[1:].reshape(2, 4).sum(axis=1)
    for block in range(2):
        assert_mean(means[:, block], exact[block])


@pytest.mark.parametrize("items", [2, 3, 12, 13, 20, 21, 64, 300, 700])
def test_a_ranking_is_its_number_below_the_factorial(items):
    width = (math.factorial(items) - 1).bit_length()
    problem, positions = Mallows(items=items, phi=1), np.arange(items)
    assert job_of(problem, WholeRanking(), bits=3 * width - 1, steps=1).bits_used == width
    assert (
        job_of(problem, WholeRanking(), bits=3 * width - 1, steps=1, batch=5).bits_used == 2 * width
    )
    orders = np.stack([positions, positions[::-1], *rk.Mallows(positions, 1).sample(COLUMNS - 2)])
    vectors, length = rk.to_v(orders, positions), width // DIGIT + 1
    numbers = np.stack([to_number(ranks, positions, length) for ranks in rk.to_ranks(orders)], 1)
    for digits, v, order in zip(numbers.T[:7], vectors, orders):
        number = sum(int(entry) * math.factorial(j) for j, entry in enumerate(v))
        assert sum(int(digit) << DIGIT * place for place, digit in enumerate(digits)) == number
        assert items > 20 or to_word(rk.to_ranks(order)) == number
    assert (numbers == to_numbers(vectors.T.astype(np.int16, order="C"), length)).all()
    assert (vectors == from_numbers(numbers, items).T).all()


def test_whole_rankings_past_those_that_wait_on_the_board():
    orders, center = drawn(HIDDEN, 300)
    fit, result = rk.fit(orders), run(HIDDEN, WholeRanking(), bits=PLENTY, steps=100, batch=3)
    assert_answer(result, HIDDEN, center, fit.center, fit.phi)


@pytest.mark.parametrize(("drop_rate", "error"), [(0.5, 0.0), (1 - 1e-9, 0.4)])
@pytest.mark.parametrize(
    "protocol", [WholeRanking(), PairQueries(), PairsInDoubt(share=1), QuantizedBlocks()], ids=repr
)
def test_a_lost_ranking_is_not_counted(protocol, drop_rate, error):
    # 500 rankings give φ to within 0.008, and none give 1.
    known = {"known_center": isinstance(protocol, QuantizedBlocks)}
    problem = Mallows(**HIDDEN.parameters | known)
    result = run(problem, protocol, trials=3, bits=PLENTY, steps=1000, drop_rate=drop_rate)
    assert result.table["phi_error"].to_pylist() == pytest.approx([error] * 3, abs=0.032)


@pytest.mark.parametrize(
    ("protocol", "items", "bits", "batch"),
    [(WholeRanking(), 3, 3, 1), (WholeRanking(), 11, 26, 1), (PairQueries(), 3, 6, 2)],
)
def test_noise_that_still_parses_is_uniform(protocol, items, bits, batch):
    problem = Mallows(items=items, phi=1, known_center=True)
    result = run(problem, protocol, bits=bits, batch=batch, steps=3000, flip_rate=0.5)
    # With 3 items and 1,200 or more messages that parse, φ has a standard error under 0.03.
    assert result["phi_error"].mean < 4 * (0.03 if items == 3 else 0.004)


def test_blocks_need_every_pair_to_be_heard():
    with pytest.raises(fb.InputError, match="needs every message to arrive"):
        run(UNEQUAL, PairQueries(), bits=7, steps=28, drop_rate=0.3)


def test_a_machine_that_keeps_its_ranking_is_asked_each_pair_once():
    """Six rounds are all of a ranking of four items, though the machines make whole rotations."""
    problem, rounds = Mallows(items=4, phi=0.3), {"machines": 12, "keep_batch": True, "steps": 72}
    asked = run(problem, PairQueries(), trials=5, bits=1, **rounds)
    whole = run(problem, WholeRanking(), trials=5, bits=5, steps=12)
    assert asked["phi_error"].mean == pytest.approx(whole["phi_error"].mean)


def test_a_survey_counts_even_if_its_last_message_is_lost():
    # About 45 rankings give φ to within 0.027, and nine trials in ten lose that message.
    result = run(HIDDEN, PairsInDoubt(share=0.9), trials=8, bits=PLENTY, steps=500, drop_rate=0.9)
    assert max(result.table["phi_error"].to_pylist()) < 4 * 0.027


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "steps", "batch"), [(86, 1300, 1), (86, 200, 7), (300, 1300, 1)])
def test_joined_steps_round_as_single_ones_do(bits, steps, batch):
    run = {"steps": steps, "batch": batch, "trials": 2, "workers": 1}
    in_both_modes(HIDDEN, Borda(), bits=bits, **run)
    in_both_modes(KNOWN, BlockSums(), bits=bits // 5, **run)


def test_pair_queries_take_turns_and_count_what_fits():
    # Two bits hold a count over three rankings, which beats three bits for all four.
    protocol, board = kept(HIDDEN, PairQueries(compiled=False), 1, bits=11, steps=16, batch=4)
    assert (protocol.questions, protocol.rows) == (5, 3)
    assert sorted(board[0, 36:]) == [6] * 28 + [9] * 8


@pytest.mark.parametrize("turn", [0, 2**32 - 1, 2**32, 2**53])
def test_a_turn_starts_where_the_last_one_stopped(turn):
    protocol = job_of(HIDDEN, PairQueries(), bits=11, steps=1).protocol
    assert protocol.place_at(turn, 36, 5) == (5 + 11 * turn) % 36


def test_pairs_that_were_never_asked_do_not_inflate_the_spread():
    problem = Mallows(items=30, phi=0, known_center=True)
    assert run(problem, PairQueries(), bits=4, steps=10)["phi_error"].mean == 0


@pytest.mark.slow
def test_asking_what_is_in_doubt_beats_asking_in_turn():
    settings = {"bits": 4, "steps": 700, "trials": 60, "workers": 1}
    problem = Mallows(items=14, phi=0.65)
    serial, one_shot = (fb.simulate(problem, p(), **settings) for p in (PairsInDoubt, PairQueries))
    assert serial["success"].low > one_shot["success"].high + 0.2


@pytest.mark.parametrize("items", [2, 3, 6, 11])
@pytest.mark.parametrize(
    "protocol", [PairCounts, Borda, BlockSums, PairBand, WholeRanking, QuantizedBlocks, PairQueries]
)
def test_it_fits_any_budget_or_names_the_least(protocol, items):
    with_blocks = protocol in (BlockSums, QuantizedBlocks, PairQueries)
    problem = Mallows(items=items, phi=1, blocks="each" if with_blocks else None)
    problem = Mallows(**problem.parameters | {"known_center": with_blocks})
    settings, least = {"steps": 4, "batch": 9}, 1
    try:
        job_of(problem, protocol(), bits=1, **settings)
    except fb.BudgetError as error:
        least = int(re.search(r"least that works here is (\d+)", str(error))[1])
        with pytest.raises(fb.BudgetError):
            job_of(problem, protocol(), bits=least - 1, **settings)
    for bits in least, least + 1, least + 13, 2 * least + 20:
        assert run(problem, protocol(), bits=bits, **settings).bits_used <= bits


@pytest.mark.parametrize(
    ("problem", "protocol", "steps", "cause"),
    [
        (HIDDEN, BlockSums(), 9, "set known_center = true"),
        (HIDDEN, QuantizedBlocks(), 9, "set known_center = true"),
        *((UNEQUAL, p(), 9, "cannot serve blocks") for p in (Borda, PairBand, PairsInDoubt)),
        *((KNOWN, p(), 9, "use block-sums") for p in (Borda, PairBand, PairsInDoubt)),
        (KNOWN, PairCounts(method="majority"), 9, "this one is known"),
        (HIDDEN, Borda(), 1, "at least 2"),
        (Mallows(items=10**5, phi=0.5), WholeRanking(), 9, "at most 20,000 items"),
        (Mallows(items=999, phi=0.5, known_center=True), BlockSums(), 2**53, "can pass 62 bits"),
    ],
)
def test_refusals(problem, protocol, steps, cause):
    with pytest.raises(fb.InputError, match=cause):
        job_of(problem, protocol, bits=PLENTY, steps=steps)


def test_one_long_ranking_gives_each_spread():
    problem = Mallows(items=40_000, phi=[0.3, 0.8], blocks=[20_000] * 2, known_center=True)
    # The standard errors are (1 − φ)·√(φ/20,000): 0.0027 and 0.0013.
    assert run(problem, BlockSums(), bits=64, steps=1)["phi_error"].mean < 0.012


@pytest.mark.parametrize(
    "case",
    [case if case == "pair-band" else pytest.param(case, marks=pytest.mark.slow) for case in CASES],
)
def test_both_modes_agree(case):
    problem, protocol, settings = CASES[case]
    in_both_modes(problem, protocol, trials=8, workers=1, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "protocol", [Borda(), BlockSums(), QuantizedBlocks()], ids=lambda p: p.name
)
@pytest.mark.parametrize("source", [HIDDEN, BALLOTS], ids=lambda p: p.name)
def test_both_modes_agree_where_scores_are_compiled_too(source, protocol):
    known = protocol.name != "borda"
    problem = type(source)(**source.parameters | {"known_center": known})
    in_both_modes(problem, protocol, bits=3 if known else 99, steps=9, trials=30, workers=1)
