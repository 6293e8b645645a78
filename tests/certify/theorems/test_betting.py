"""The betting form: its formula, and its proof by enumeration."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from pbcurl import bounds
from pbcurl.certify.theorems.betting import Betting
from pbcurl.data.laws import AugmentationLaw, ClassLaw, GroupLaw, SequenceLaw
from pbcurl.settings import MonteCarloConfig
from pbcurl.uses.embed import Contrastive
from tests.helpers import (
    embedded_of,
    sample_of,
)

GAMMAS = np.array([0.1, 0.5, 0.9, 0.999])
RHO, SHARES = (2, 1), np.array([2 / 3, 1 / 3])
# In each of two classes a unit is of one of two types, with these chances.
CHANCES = [(0.7, 0.3), (0.4, 0.6)]


@given(st.floats(0, 1), st.floats(0, 50), st.floats(1, 1e5), st.floats(0.01, 5))
def test_on_coins_one_bet_is_catonis_form(risk, divergence, m, lam):
    bound = bounds.betting_bound(lam * risk, divergence, m, 0.05, -math.expm1(-lam))
    assert bound == pytest.approx(bounds.catoni_bound(risk, divergence, m, 0.05, lam), abs=1e-9)


def test_the_mixture_matches_a_root_finder(rng):
    h, weights = rng.beta(2, 6, 300), rng.dirichlet(np.ones(4))
    psi = -np.log1p(-GAMMAS[:, None] * h).mean(1)

    def excess(risk):
        return (
            special.logsumexp(-300 * (np.log1p(-GAMMAS * risk) + psi), b=weights) - 2 - np.log(20)
        )

    bound = bounds.betting_bound(psi, 2, 300, 0.05, GAMMAS, weights)
    assert 0 < bound - optimize.brentq(excess, 0, 1, xtol=1e-15) < 1e-10
    assert h.mean() < bound < h.mean() + 0.5 * (bounds.kl_inverse(h.mean(), 5 / 300) - h.mean())


@pytest.mark.parametrize(
    "changed",
    [
        *({"psi": psi} for psi in ([0.1, math.nan], [0.1, -1], [0.1])),
        *({"gamma": [0.5, gamma]} for gamma in (0, 1, math.nan)),
        *({"weights": weights} for weights in ([0.6, 0.6], [1, 0], [math.nan, 0.5])),
        {"divergence": math.nan},
    ],
)
def test_bad_bets_are_errors(changed):
    good = {"psi": [0.1, 0.2], "divergence": 0, "m": 10, "delta": 0.05, "gamma": [0.5, 0.9]}
    with pytest.raises(ValueError):
        bounds.betting_bound(**good | changed)


def unit_types(seed):
    """[class][type]: the embeddings of a unit's two or three rows. They often tie."""
    rng = np.random.default_rng(seed)
    return [[rng.integers(-1, 3, (2 + j, 2)) + np.eye(2)[c] for j in range(2)] for c in range(2)]


def mean_loss(law, types, head, tail):
    """h with b = 1, by brute force. `head` and `tail` are units, as (class, type)."""
    rows = [types[c][j] for c, j in head]
    if law is ClassLaw:
        pairs = [pair for units in (rows, rows[::-1]) for pair in itertools.product(*units)]
    elif law is SequenceLaw:
        pairs = itertools.pairwise(rows[0])
    else:
        pairs = itertools.permutations(rows[0], 2)
    v = np.array([a @ (p - n) for a, p in pairs for n in types[tail[0]][tail[1]]])
    collision = law is ClassLaw and head[0][0] == tail[0]
    return np.mean(v == 0) / 2 if collision else np.mean(v <= 0)


def true_risk(h, size):
    total = 0
    for c, d, *kinds, last in itertools.product(range(2), repeat=3 + size):
        chance = SHARES[c] * SHARES[d] * math.prod(CHANCES[c][j] for j in kinds) * CHANCES[d][last]
        total += chance * h(tuple((c, j) for j in kinds), (d, last))
    return total


def exact_psi(h, size, kinds):
    """Ψ for each γ, over every comparison of distinct units. `kinds[c]` lists the units' types."""
    total = np.zeros(len(GAMMAS))
    for c, d in itertools.product(range(2), repeat=2):
        losses = [
            h(tuple((c, kinds[c][i]) for i in head), (d, kinds[d][other]))
            for head in itertools.combinations(range(len(kinds[c])), size)
            for other in range(len(kinds[d]))
            if c != d or other not in head
        ]
        total -= SHARES[c] * SHARES[d] * np.log1p(-np.outer(GAMMAS, losses)).mean(1)
    return total


def every_split(counts):
    """The types of the units of each class, and the chance of that."""
    for ones in itertools.product(*(range(n + 1) for n in counts)):
        kinds = [[1] * k + [0] * (n - k) for k, n in zip(ones, counts, strict=True)]
        yield kinds, np.prod(stats.binom.pmf(ones, counts, [chance for _, chance in CHANCES]))


def wealths(h, size, counts, m):
    """For each split its chance, and for each γ, exp(m·(−ln(1 − γR) − Ψ))."""
    risk = true_risk(h, size)
    splits, chances = zip(*every_split(counts), strict=True)
    psi = np.array([exact_psi(h, size, kinds) for kinds in splits])
    return np.array(chances), np.exp(-m * (np.log1p(-GAMMAS * risk) + psi))


@pytest.mark.parametrize("law", [ClassLaw, SequenceLaw, GroupLaw, AugmentationLaw])
@pytest.mark.parametrize("counts", [(3, 5), (6, 3)])
def test_the_moment_bound_holds_for_each_law_with_unequal_strata(law, counts):
    sample = sample_of(counts, law, b=1, rho=RHO)
    m, size = Betting.m(sample, sample.law.t), sample.law.sides[0]

    def all_or_nothing(head, tail):  # the loss that needs m to be as small as it is
        return float(any(j for _, j in (*head, tail)))

    for seed in range(4):
        h = functools.cache(functools.partial(mean_loss, law, unit_types(seed)))
        chances, wealth = wealths(h, size, counts, m)
        assert (0.6 < chances @ wealth[:, 0] <= 1) and (chances @ wealth <= 1).all()
    for factor, holds in (1, True), (2, False):
        chances, wealth = wealths(all_or_nothing, size, counts, factor * m)
        assert (chances @ wealth <= 1 + 1e-12).all() == holds


@pytest.mark.parametrize("counts", [(3, 5), (6, 3)])
def test_it_holds_for_a_classifier_and_not_if_gamma_is_chosen_after_the_fact(counts):
    h, m = np.array([[0.1, 0.9], [0.0, 0.7]]), Betting.m(sample_of(counts, rho=RHO), 1)
    risk, moment, best = SHARES @ (h * CHANCES).sum(1), 0, 0
    for kinds, chance in every_split(counts):
        psi = -SHARES @ [np.log1p(-np.outer(GAMMAS, h[c, kinds[c]])).mean(1) for c in range(2)]
        wealth = np.exp(-m * (np.log1p(-GAMMAS * risk) + psi))
        moment, best = moment + chance * wealth, best + chance * wealth.max()
    assert (moment <= 1 + 1e-12).all() and best > 1.1


@pytest.mark.parametrize("law", [ClassLaw, SequenceLaw, GroupLaw])
def test_the_measured_psi_is_a_little_above_the_exact_one(law):
    kinds, types = [[0, 1, 1], [0, 0, 1, 1, 0]], unit_types(1)
    units = [(c, types[c][j]) for c in range(2) for j in kinds[c]]
    sizes, z = [len(rows) for _, rows in units], np.concatenate([rows for _, rows in units])
    y, unit = np.repeat([c for c, _ in units], sizes), np.repeat(range(8), sizes)
    embedded = embedded_of(z, y, unit, law=law, b=1, rho=RHO)
    sampling = Contrastive().sampling(embedded.sample, MonteCarloConfig(tuples=400_000), True)
    losses = Contrastive().losses(embedded, sampling, 0)
    found = Betting(tuple(GAMMAS), (), 1).statistics(losses, "bernstein")
    assert {estimate.n for estimate in found} == {50_000}  # draws of units, and not tuples
    psi = -np.log1p(-GAMMAS) * [estimate.mean for estimate in found]
    size, h = embedded.sample.law.sides[0], functools.partial(mean_loss, law, types)
    exact, of_coins = exact_psi(h, size, kinds), -np.log1p(-GAMMAS) * losses.values.mean()
    assert psi[0] == pytest.approx(exact[0], rel=0.025)
    assert (exact[1:] * 0.985 < psi[1:]).all() and (psi < of_coins).all()
    assert psi[2] - exact[2] < (of_coins[2] - exact[2]) / 3
