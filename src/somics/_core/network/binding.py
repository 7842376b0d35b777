"""Which sites of a motif are bound, and which are there by chance.

Real regions have the chance sites of their shuffled copies, and bound sites on top. A bound site tends to match the
motif better (*strength*), and to lie in a region that is open in the cells where the motif is active (*agreement*):

    real sites / chance sites = c · (1 + exp(α + β · strength + γ · agreement))

This is fitted for each motif, by telling its real sites from its chance sites. A site's likelihood ratio of bound
against chance is then Λ ∝ exp(0.85 · strength + γ · agreement), and

    logit P(bound) = log(bound sites per region / the motif's chance sites per region) + log Λ + log(openness).
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import expit

from somics._core.network.chance import ChanceSites
from somics._core.network.contrast import Contrast

# Normal priors of log c, α, β and γ. c is near 1, but real sequence is not quite like its shuffles for any motif.
_PRIOR_MEAN = np.array([0.0, -1.0, 0.6, 0.5])
_PRIOR_SD = np.array([0.2, 2.0, 0.3, 1.0])
_MIN_SITES = 5
_MAX_STEPS = 60
_TINY = 1e-200
_CONVINCING = 2  # the log Λ from which a site counts as evidence that its TF binds

# Shared by all TFs, and set against ChIP-seq. The table of constants in the manual has their basis.
_STRENGTH_SLOPE = 0.85  # a motif that is exactly right would have 1; β itself is poorly known for most
_BOUND_SITES_PER_REGION = 0.024
_OBSERVED_WEIGHT = 0.6
_PREDICTED_WEIGHT = 0.5
_RECALL_WEIGHT = 0.3  # the β of the F-measure: precision counts about three times as much


@dataclass(frozen=True)
class Evidence:
    """What the sample of regions says of a motif as a whole. The defaults say nothing."""

    contrast: Contrast
    observed: float = 1  # the convincing sites in the real regions
    expected: float = 1  # and in one shuffle of them
    error: float = 1  # the standard error of log(observed / expected)
    surplus: float = 0  # the sum of the convincing sites' -log10 p, beyond chance


@dataclass(frozen=True)
class MotifFit:
    """What the sites of one motif say."""

    log_ratio: np.ndarray  # log Λ of each real site
    confidence: np.ndarray  # each real site's part of `evidence.observed`
    chance_per_region: float
    evidence: Evidence

    def bound_probability(self, log_openness: np.ndarray) -> np.ndarray:
        """Return the probability that each site is bound, if its TF binds at all."""
        log_prior_odds = np.log(_BOUND_SITES_PER_REGION / self.chance_per_region)
        return expit(log_prior_odds + self.log_ratio + log_openness)


def log_openness(n_open: np.ndarray, covariates: np.ndarray, scanned: np.ndarray) -> np.ndarray:
    """Return the log of each region's openness, relative to the mean over the scanned regions.

    The number of cells in which a region is open is noisy, so it is averaged with its regression on regions ×
    `covariates`, such as GC content and width.
    """
    observed = np.log(n_open + 1)
    design = np.column_stack([np.ones(len(observed)), covariates])
    predicted = design @ np.linalg.lstsq(design[scanned], observed[scanned])[0]
    combined = _OBSERVED_WEIGHT * observed + _PREDICTED_WEIGHT * predicted
    return combined - np.log(np.exp(combined[scanned]).mean())


def calling_threshold(probability: np.ndarray) -> float:
    """Return the least probability at which to call a motif's sites: that which maximises the expected F-measure.

    So it is high for a motif whose bound sites stand out, and lower for one whose sites are all in doubt.
    """
    if not len(probability):
        return 1.0
    best_first = np.sort(probability)[::-1]
    n_called = np.arange(1, len(best_first) + 1)
    f_measure = np.cumsum(best_first) / (n_called + _RECALL_WEIGHT**2 * best_first.sum())
    return best_first[f_measure.argmax()]


def fit_motif(
    motif: int, region: np.ndarray, log10_p: np.ndarray, chance: ChanceSites, loadings: np.ndarray
) -> MotifFit:
    """Fit the model to a motif's best site in each `region`. `loadings` are regions × axes."""
    chance_region, chance_log10_p = chance.of_motif(motif)
    chance_per_region = (len(chance_region) + 1) / len(chance.region)
    sampled = np.flatnonzero(chance.in_sample[region])
    if len(sampled) < _MIN_SITES or not len(chance_region):
        no_contrast = Contrast(region=np.zeros(0, dtype=np.int32), weight=np.zeros(0, dtype=np.float32))
        return MotifFit(np.zeros(len(region)), np.zeros(len(region)), chance_per_region, Evidence(no_contrast))

    # The real sites come first, then the chance sites. The model is fitted to those of the sample.
    real = slice(len(region))
    by_chance = slice(len(region), None)
    fitted = np.concatenate([sampled, len(region) + np.arange(len(chance_region))])
    is_real = fitted < len(region)
    region = np.concatenate([region, chance_region], dtype=np.int32)
    log10_p = np.concatenate([log10_p, chance_log10_p], dtype=np.float64)
    strength = np.log(10) * (log10_p - log10_p[by_chance].mean())
    contrast = Contrast.of(region[fitted], strength[fitted], is_real, chance.n_copies)
    agreement = contrast.agreement(loadings, region, fitted, is_real)
    terms = np.column_stack([strength[fitted], agreement[fitted]])
    _, alpha, _, gamma = _fit(terms, is_real, chance.n_copies, _PRIOR_MEAN, _PRIOR_SD**-2)
    log_odds = alpha + _STRENGTH_SLOPE * strength + max(gamma, 0) * agreement
    # A likelihood ratio has a mean of 1 over chance sites. The cap keeps one of them from deciding that mean.
    log_ratio = log_odds - np.log(np.exp(log_odds[by_chance].clip(max=3)).mean())
    confidence = expit(log_ratio[fitted] - _CONVINCING) ** 2

    real_confidence = np.zeros(real.stop)
    real_confidence[sampled] = confidence[is_real]
    evidence = _evidence(contrast, confidence, log10_p[fitted], is_real, chance.n_copies)
    return MotifFit(log_ratio[real], real_confidence, chance_per_region, evidence)


def _evidence(
    contrast: Contrast, confidence: np.ndarray, log10_p: np.ndarray, is_real: np.ndarray, n_copies: int
) -> Evidence:
    real = confidence[is_real]
    by_chance = confidence[~is_real] / n_copies
    # One site is added to both, so that a motif with next to none has a ratio near 1 and a large error.
    observed = real.sum() + 1
    expected = by_chance.sum() + 1
    # The variance of a log is about the variance over the squared mean.
    observed_variance = real @ real + 1
    expected_variance = by_chance @ by_chance + 1 / n_copies
    error = np.sqrt(observed_variance / observed**2 + expected_variance / expected**2)
    surplus = real @ log10_p[is_real] - by_chance @ log10_p[~is_real]
    return Evidence(contrast, observed, expected, error, surplus)


@njit(cache=True, nogil=True)
def _fit(terms: np.ndarray, is_real: np.ndarray, n_copies: int, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the most probable log c, α, β and γ, by Fisher scoring. A step that overshoots is halved."""
    best = mean.copy()
    best_posterior = -np.inf
    step = np.zeros(4)
    for _ in range(_MAX_STEPS):
        trial = best + step
        likelihood, gradient, information = _likelihood(terms, is_real, n_copies, trial)
        posterior = likelihood - 0.5 * np.sum(precision * (trial - mean) ** 2)
        if posterior < best_posterior:
            step /= 2
            continue
        if posterior < best_posterior + 0.01:
            return trial
        best = trial
        best_posterior = posterior
        step = np.linalg.solve(information + np.diag(precision), gradient - precision * (trial - mean))
    return best


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _likelihood(
    terms: np.ndarray, is_real: np.ndarray, n_copies: int, parameters: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the log-likelihood of which sites are real, its gradient, and Fisher's information."""
    log_c, alpha, beta, gamma = parameters
    background = np.exp(log_c) / n_copies
    derivatives = np.ones((4, len(terms)))  # of each site's log odds of being real
    p_real = np.empty(len(terms))
    log_likelihood = 0.0
    product = 1.0  # of the likelihoods since the last logarithm, which is the slowest step
    for site in range(len(terms)):
        strength = terms[site, 0]
        agreement = terms[site, 1]
        bound_odds = np.exp(min(alpha + beta * strength + gamma * agreement, 30.0))
        real_odds = background * (1 + bound_odds)
        p_chance = 1 / (1 + real_odds)
        p_real[site] = real_odds * p_chance
        p_bound = bound_odds / (1 + bound_odds)
        derivatives[1, site] = p_bound
        derivatives[2, site] = p_bound * strength
        derivatives[3, site] = p_bound * agreement
        product *= p_real[site] if is_real[site] else p_chance
        if product < _TINY:
            log_likelihood += np.log(product)
            product = 1.0

    gradient = derivatives @ (is_real - p_real)
    variance = p_real * (1 - p_real)
    information = np.empty((4, 4))
    for row in range(4):
        for column in range(row + 1):
            entry = _sum_of_products(derivatives[row], variance, derivatives[column])
            information[row, column] = information[column, row] = entry
    return log_likelihood + np.log(product), gradient, information


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _sum_of_products(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> float:
    total = 0.0
    for item in range(len(first)):
        total += first[item] * second[item] * third[item]
    return total
