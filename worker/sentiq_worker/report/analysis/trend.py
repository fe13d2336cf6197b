"""The share of negative reviews over time, and the dates at which it clearly changed."""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from sentiq_worker.report.analysis.groups import find_driver
from sentiq_worker.report.findings import Change, Period, Trend
from sentiq_worker.report.reviews import Reviews
from sentiq_worker.report.statistics import LEAST_DIFFERENCE, Integers, critical_z, difference_z, share, z_score
from sentiq_worker.report.timeline import NO_PERIOD, Timeline


def find_trend(reviews: Reviews, timeline: Timeline, column: str) -> Trend:
    negative, totals = timeline.count(reviews.negative), timeline.count()
    days = reviews.rows["day"][timeline.periods != NO_PERIOD]

    def period(start: int, end: int) -> Period:
        last_day = timeline.starts[end] - timedelta(1)
        return Period(timeline.starts[start], last_day, share(negative[start:end].sum(), totals[start:end].sum()))

    filled = np.flatnonzero(totals)
    cuts = filled[change_points(negative[filled], totals[filled])].tolist()
    levels = [period(start, end) for start, end in pairwise([0, *cuts, len(timeline)])]
    changes = [_change(reviews, old, new) for old, new in pairwise(levels)]
    changes.sort(key=lambda change: -abs(difference_z(change.after, change.before)))
    return Trend(
        column,
        timeline.unit,
        date.fromordinal(days.min()),
        date.fromordinal(days.max()),
        len(reviews.rows) - len(days),
        [period(start, start + 1) for start in range(len(timeline))],
        levels,
        changes,
    )


def _change(reviews: Reviews, old: Period, new: Period) -> Change:
    rose = new.negative.share > old.negative.share
    return Change(new.start, "rise" if rose else "fall", old.negative, new.negative, find_driver(reviews, old, new))


def change_points(counts: Integers, totals: Integers) -> list[int]:
    """Circular binary segmentation: cuts out the run of periods that differs most from the rest, and then repeats."""
    if len(totals) < 2:
        return []
    starts, ends = np.triu_indices(len(totals) + 1, 1)
    starts, ends = starts[starts > 0], ends[starts > 0]
    counts_before, totals_before = (np.concatenate([[0], each.cumsum()]) for each in (counts, totals))
    inside, size = counts_before[ends] - counts_before[starts], totals_before[ends] - totals_before[starts]
    outside, rest = counts.sum() - inside, totals.sum() - size
    # Lasting changes and passing ones each get half of the chance of a false claim, and both directions are tested.
    lasting = ends == len(totals)
    needed = np.where(lasting, critical_z(4 * int(lasting.sum())), critical_z(4 * int((~lasting).sum())))
    margin = np.abs(z_score(inside, size, outside, rest)) - needed
    margin[np.abs(inside / size - outside / rest) < LEAST_DIFFERENCE] = -1
    if margin.max() <= 0:
        return []
    cuts = sorted({0, int(starts[margin.argmax()]), int(ends[margin.argmax()]), len(totals)})
    inner = [a + cut for a, b in pairwise(cuts) for cut in change_points(counts[a:b], totals[a:b])]
    return _without_weak_cuts(sorted(cuts[1:-1] + inner), counts, totals)


def _without_weak_cuts(cuts: list[int], counts: Integers, totals: Integers) -> list[int]:
    """A run may differ from the rest because of one of its sides only. Each cut is a claim, so each must hold."""
    while cuts:
        hits, sizes = (np.add.reduceat(each, [0, *cuts]) for each in (counts, totals))
        scores = np.abs(z_score(hits[1:], sizes[1:], hits[:-1], sizes[:-1]))
        scores[np.abs(np.diff(hits / sizes)) < LEAST_DIFFERENCE] = 0
        if scores.min() > critical_z(2):
            break
        del cuts[scores.argmin()]
    return cuts
