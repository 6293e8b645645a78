"""Fitting the linear classifier: logistic regression on standardised embeddings."""

import warnings
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.embedded import Embeddings, UseFitter
from pbcurl.data.dataset import Examples
from pbcurl.data.units import ranks_within
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier

USUAL_PENALTY = 1.0  # of the squared weights, against the summed loss: scikit-learn's 1/C
_OTHER_PENALTIES = (1000.0, 30.0, 0.03)
# What a choice must gain on the usual one: standard errors of the Brier loss, and mistakes.
_CLEAR, _MISTAKES = 2.0, 1.5
_FOLDS = 5
_ENOUGH_VALIDATED = 1000  # no more folds are tried once so many rows have been
_MOST_ROWS = 50_000
_MOST_SCORES = 2_000_000
_FEWEST_PER_CLASS = 5
_ITERATIONS = 200


@dataclass(frozen=True)
class Labelled:
    """Embeddings to fit to. Their weights follow ρ, and sum to the number of units behind them."""

    z: Embeddings
    y: Int[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]
    unit: Int[np.ndarray, " rows"]

    @classmethod
    def of(
        cls, examples: Examples, z: Embeddings, rho: np.ndarray, rng: np.random.Generator
    ) -> "Labelled":
        """Weigh the rows by ρ. A large split is subsampled, and each class keeps its weight."""
        units, y, classes = examples.units, examples.y, examples.classes
        weights = np.empty(len(y))
        weights[units.rows] = np.repeat(units.weights(rho) / units.sizes, units.sizes)
        most = min(_MOST_ROWS, _MOST_SCORES // classes)
        counts = np.bincount(y, minlength=classes)
        quota = np.maximum(counts * most // len(y), max(_FEWEST_PER_CLASS, most // (4 * classes)))
        shuffled = np.lexsort((rng.random(len(y)), y))
        rows = np.sort(shuffled[ranks_within(counts) < quota[y[shuffled]]])
        kept = np.bincount(y[rows], weights[rows], classes)[y[rows]]
        weights = weights[rows] * np.bincount(y, weights, classes)[y[rows]] / kept
        weights *= len(np.unique(examples.unit[rows])) / weights.sum()
        finite = np.nan_to_num(z[rows].astype(np.float64), nan=0, posinf=0, neginf=0)
        return cls(finite, y[rows], weights, examples.unit[rows])

    def __getitem__(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.z[rows], self.y[rows], self.weights[rows], self.unit[rows])


def fit_linear(fitter: UseFitter, start: Classifier | None) -> Classifier:
    """Fit the linear classifier to a network's embeddings of the prior split."""
    penalty = USUAL_PENALTY if fitter.forecasts else (fitter.like or fitter).once(_best_penalty)
    return fit_logistic(_labelled(fitter), penalty, start)


def _best_penalty(fitter: UseFitter) -> float:
    return choose_penalty(_labelled(fitter))


def _labelled(fitter: UseFitter) -> Labelled:
    rng = Stream.CLASSIFIER.generator(fitter.seed)
    return Labelled.of(fitter.prior, fitter.z, fitter.law.classes.rho, rng)


def fit_logistic(data: Labelled, penalty: float, start: Classifier | None = None) -> Classifier:
    """Fit a logistic regression. Every class needs a row, and `start` only shortens the search."""
    centre, scale = data.z.mean(0), data.z.std(0)
    scale = np.where(scale > 1e-6 * np.abs(centre) + 1e-30, scale, np.inf)  # else it is constant
    two = data.y.max() == 1  # scikit-learn then keeps one score, of the second class
    with warnings.catch_warnings(action="ignore"):  # a fit that stops short is a classifier too
        from sklearn.linear_model import LogisticRegression  # slow to import

        model = LogisticRegression(C=1 / penalty, max_iter=_ITERATIONS, warm_start=True)
        if start and not two:
            model.coef_ = start.weights * np.nan_to_num(scale, posinf=0)
            model.intercept_ = start.bias + start.weights @ centre
        model.fit((data.z - centre) / scale, data.y, data.weights)
    weights = model.coef_ / scale
    bias = model.intercept_ - weights @ centre
    if two:
        weights, bias = np.r_[-weights, weights] / 2, np.r_[-bias, bias] / 2
    return Classifier(weights, bias)


def choose_penalty(data: Labelled) -> float:
    """Return the usual penalty, unless cross-validation over whole units finds a better one."""
    units, first = np.unique(data.unit, return_index=True)
    turn = np.argsort(np.argsort(data.y[first], kind="stable")) % _FOLDS  # class by class
    fold = turn[np.searchsorted(units, data.unit)]
    classes = data.y.max() + 1
    penalties = (USUAL_PENALTY, *_OTHER_PENALTIES)
    losses = np.zeros((len(penalties), len(data.y), 2))
    tried = np.zeros(len(data.y), bool)
    for held in (fold == number for number in range(_FOLDS)):
        if not held.any() or len(np.unique(data.y[~held])) < classes:
            continue
        fitted = None
        for index in np.argsort(penalties)[::-1]:
            fitted = fit_logistic(data[~held], penalties[index], fitted)
            losses[index, held] = losses_of(fitted, data[held])
        tried |= held
        if tried.sum() >= _ENOUGH_VALIDATED:
            break
    best = int((losses[:, tried, 0] @ data.weights[tried]).argmin())
    gains = losses[0, tried] - losses[best, tried]
    return penalties[best] if is_clear_gain(gains, data[tried]) else USUAL_PENALTY


def losses_of(classifier: Classifier, data: Labelled) -> Float[np.ndarray, "rows 2"]:
    """Return each row's Brier loss, which is the less noisy, and its zero-one loss."""
    probabilities = np.exp(classifier.log_probabilities(data.z))
    errors = probabilities - (np.arange(probabilities.shape[1]) == data.y[:, None])
    return np.c_[(errors**2).sum(1), probabilities.argmax(1) != data.y]


def is_clear_gain(gains: Float[np.ndarray, "rows 2"], data: Labelled) -> bool:
    """Whether the Brier loss falls by more than its noise, and there are fewer mistakes too."""
    if (units := len(np.unique(data.unit))) < 2:
        return False
    shares = data.weights / data.weights.sum()
    brier, mistakes = shares @ gains
    noise = np.linalg.norm(np.bincount(data.unit, (gains[:, 0] - brier) * shares))
    return bool(brier > _CLEAR * noise and mistakes * units > _MISTAKES)
