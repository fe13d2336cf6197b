"""Which groups, such as products, have more or fewer negative reviews than the others."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sentiq_worker.report.findings import Driver, Group, Period, Verdict
from sentiq_worker.report.reviews import Reviews
from sentiq_worker.report.statistics import (
    LEAST_COMPLAINTS,
    LEAST_DIFFERENCE,
    Integers,
    critical_z,
    share,
    shrunk_shares,
    z_score,
)

LEAST_OTHERS = 30  # reviews outside a group, before and after a change, for the group to be named as its cause
_VERDICTS: dict[int, Verdict] = {1: "worse", -1: "better"}


def compare_groups(reviews: Reviews, complaints: Mapping[str, Integers]) -> list[Group]:
    """Worst first. `complaints` has the negative reviews that use each phrase."""
    count = partial(_count, reviews)
    present = np.flatnonzero(count(slice(None)))
    if not len(present):
        return []
    negative, totals = count(reviews.negative)[present], count(slice(None))[present]
    estimates, signs = shrunk_shares(negative, totals), outliers(negative, totals)
    # The first row stands for no phrase, and wins unless a phrase has enough complaints.
    uses = np.stack(
        [np.full(len(present), LEAST_COMPLAINTS - 1), *(count(each)[present] for each in complaints.values())]
    )
    phrases, top = [None, *complaints], uses.argmax(axis=0)
    return [
        Group(
            reviews.group_names[present[at]],
            share(negative[at], totals[at]),
            round(float(estimates[at]), 6),
            _VERDICTS.get(signs[at]),
            phrases[top[at]],
        )
        for at in np.lexsort((-estimates, -signs))
    ]


def find_driver(reviews: Reviews, old: Period, new: Period) -> Driver | None:
    """The one group without which two thirds of a change would be gone, if that group clearly stands out."""
    if not reviews.group_names:
        return None
    days, others, stands_out = reviews.rows["day"], [], np.zeros(len(reviews.group_names), bool)
    for period in (old, new):
        within = (period.start.toordinal() <= days) & (days <= period.end.toordinal())
        own = _count(reviews, within & reviews.negative), _count(reviews, within)
        others.append((period.negative.count - own[0], period.negative.total - own[1]))
        stands_out |= np.abs(z_score(*own, *others[-1])) > critical_z(4 * len(stands_out))
    before, after = (counts / np.maximum(totals, 1) for counts, totals in others)
    left = (after - before) / (new.negative.share - old.negative.share)
    left[~stands_out | (np.minimum(others[0][1], others[1][1]) < LEAST_OTHERS)] = 1
    if left[at := int(left.argmin())] > 1 / 3:
        return None
    return Driver(reviews.group_names[at], *(share(counts[at], totals[at]) for counts, totals in others))


def outliers(counts: Integers, totals: Integers) -> Integers:
    """1 for a group whose share is clearly above the others', -1 for one clearly below, and otherwise 0.

    One bad product would make all others look good. So the clearest outliers are set aside before the rest are tested.
    """
    signs, needed = np.zeros(len(totals), np.intp), critical_z(2 * len(totals))
    overall = counts.sum() / totals.sum()
    while True:
        left = signs == 0
        others, other_totals = counts[left].sum() - counts, totals[left].sum() - totals
        difference = counts / totals - others / np.maximum(other_totals, 1)
        eligible = left & (np.abs(difference) >= LEAST_DIFFERENCE) & (difference * (counts / totals - overall) > 0)
        scores = np.zeros(len(totals))
        scores[eligible] = z_score(counts[eligible], totals[eligible], others[eligible], other_totals[eligible])
        sign = 1 if scores.max() >= -scores.min() - 1e-6 else -1  # of two groups, one is called worse
        if not (found := sign * scores > max(needed, (sign * scores).max() / 2)).any():
            return signs
        signs[found] = sign


def _count(reviews: Reviews, chosen: NDArray[np.bool_] | Integers | slice) -> Integers:
    """How many of these reviews each group has."""
    return np.bincount(reviews.rows["group"][chosen] + 1, minlength=len(reviews.group_names) + 1)[1:]
