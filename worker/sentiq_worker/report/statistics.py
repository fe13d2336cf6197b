"""Intervals and tests for shares. The tests work on whole arrays."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sentiq_worker.report.findings import Share

# A report makes four kinds of claim: about the trend, the groups, rising topics and rising phrases. Each kind has this
# chance of a false claim, so that at most one report in a hundred finds something in pure noise.
FALSE_CLAIM_CHANCE = 0.01 / 4
LEAST_COMPLAINTS = 3  # reviews, before a phrase or a topic is named as a complaint
LEAST_DIFFERENCE = 0.02  # in the negative share; among a million reviews a smaller one is real, but is not news
LEAST_RISE = 1.5  # how many times as common a complaint must have become
_Z_95 = NormalDist().inv_cdf(0.975)

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


def share(count: int | np.integer, total: int | np.integer) -> Share:
    """With Wilson's interval, which holds for few reviews and for shares near 0 or 1."""
    count, total = int(count), int(total)
    if not total:
        return Share(0, 0, 0.0, 0.0, 1.0)
    centre = (count + _Z_95**2 / 2) / (total + _Z_95**2)
    margin = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return Share(count, total, *(abs(round(each, 6)) for each in (count / total, centre - margin, centre + margin)))


def z_score(count: ArrayLike, total: ArrayLike, other_count: ArrayLike, other_total: ArrayLike) -> Floats:
    """How far count / total lies above the other share, in standard deviations. Below it, the score is negative.

    It is the signed root of the G-test with a continuity correction, which stays close to Fisher's exact test far into
    the tails. The usual z-test does not: it finds too much in small groups.
    """
    hits, size, other_hits, other_size = (np.asarray(each, float) for each in (count, total, other_count, other_total))
    pooled = (hits + other_hits) / np.maximum(size + other_size, 1)
    excess = hits - pooled * size
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    deviance = np.zeros_like(excess)
    for expected, shift in (
        (pooled * size, excess),
        ((1 - pooled) * size, -excess),
        (pooled * other_size, -excess),
        ((1 - pooled) * other_size, excess),
    ):
        deviance += 2 * (expected + shift) * np.log1p(shift / np.maximum(expected, 1e-12))
    scores: Floats = np.sign(excess) * np.sqrt(np.maximum(deviance, 0))
    return scores


def difference_z(one: Share, other: Share) -> float:
    return float(z_score(one.count, one.total, other.count, other.total))


def critical_z(tests: int, chance: float = FALSE_CLAIM_CHANCE) -> float:
    """The score that a claim needs if it is the best of this many one-sided tests (Bonferroni's correction)."""
    return -NormalDist().inv_cdf(chance / max(tests, 1))


def discovery_z(scores: Floats, false_share: float) -> float:
    """The score above which about `false_share` of the results are due to chance (Benjamini and Hochberg)."""
    ordered = np.sort(scores)[::-1]
    chances = np.array([math.erfc(score / math.sqrt(2)) / 2 for score in ordered.tolist()])
    return float(ordered[chances * len(scores) <= false_share * np.arange(1, len(scores) + 1)].min(initial=np.inf))


def shrunk_shares(counts: Integers, totals: Integers) -> Floats:
    """Moves each share towards the overall one: far for a small group, and far if groups differ little.

    This is a beta-binomial model whose prior is fitted by the method of moments.
    """
    overall = counts.sum() / totals.sum()
    spread = (totals * (counts / totals - overall) ** 2).sum() / max(overall * (1 - overall), 1e-12)
    correlation = (spread - len(totals) + 1) / max(totals.sum() - (totals**2).sum() / totals.sum() - len(totals) + 1, 1)
    prior_reviews = 1 / np.clip(correlation, 1 / 200, 1 / 20) - 1
    shares: Floats = (counts + prior_reviews * overall) / (totals + prior_reviews)
    return shares


class Rises(NamedTuple):
    strength: Floats  # the z-score, or 0 where there is no clear rise
    since: Integers  # the period in which it began


def find_rises(counts: Integers, totals: Integers, candidates: int) -> Rises:
    """Which rows of counts [rows, periods] rose lately, as shares of totals [periods], and are still high.

    `candidates` is how many rows these were chosen from.
    """
    cuts = np.arange(max(1, len(totals) // 3), len(totals))
    if not len(cuts) or not len(counts):
        return Rises(np.zeros(len(counts)), np.zeros(len(counts), np.intp))
    counts_since, totals_since = counts[:, ::-1].cumsum(axis=1)[:, ::-1], totals[::-1].cumsum()[::-1]
    late, late_totals = counts_since[:, cuts], totals_since[cuts]
    scores = z_score(late, late_totals, counts_since[:, :1] - late, totals_since[0] - late_totals)
    rows, since = np.arange(len(counts)), cuts[scores.argmax(axis=1)]
    before = (counts_since[:, 0] - counts_since[rows, since]) / np.maximum(totals_since[0] - totals_since[since], 1)
    after = counts_since[rows, since] / np.maximum(totals_since[since], 1)
    last_third = np.searchsorted(-totals_since, -totals_since[since] / 3, "right") - 1
    latest = counts_since[rows, last_third] / np.maximum(totals_since[last_third], 1)
    strength = scores.max(axis=1)
    clear = (strength > critical_z(candidates * len(cuts))) & (after >= LEAST_RISE * before)
    return Rises(strength * (clear & (3 * (latest - before) >= after - before)), since)
