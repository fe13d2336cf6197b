"""Cuts the reviews' dates into days, weeks, months, quarters or years."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from sentiq_db.columns.dates import NO_DATE, Days
from sentiq_worker.report.findings import Rise, Unit
from sentiq_worker.report.statistics import Integers, share

NO_PERIOD = -1
MAX_PERIODS = 60
FEW_PERIODS = 14
REVIEWS_PER_PERIOD = 50  # with fewer on average, a longer unit is used, unless there are only FEW_PERIODS
_UNITS: dict[Unit, tuple[str, int]] = {
    "day": ("D", 1),
    "week": ("D", 7),
    "month": ("M", 1),
    "quarter": ("M", 3),
    "year": ("M", 12),
}
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Timeline:
    unit: Unit
    starts: list[date]  # of each period, and of the one after the last
    periods: Integers  # each review's, or NO_PERIOD

    def __len__(self) -> int:
        return len(self.starts) - 1

    def count(self, reviews: NDArray[np.bool_] | Integers | slice = slice(None)) -> Integers:
        """How many of these reviews each period has."""
        return np.bincount(self.periods[reviews] + 1, minlength=len(self) + 1)[1:]

    def rise(self, counts: Integers, totals: Integers, since: int) -> Rise:
        before, after = (share(counts[part].sum(), totals[part].sum()) for part in (slice(since), slice(since, None)))
        return Rise(self.starts[since], before, after)


def make_timeline(days: Days) -> Timeline | None:
    dated = days != NO_DATE
    if not dated.any():
        return None
    # A mistyped year would squeeze every other review into one corner of the chart.
    early, late = np.percentile(days[dated], [1, 99], method="nearest")
    reach = max(late - early, 366)
    dated &= (early - reach <= days) & (days <= late + reach)
    known = (days[dated] - _EPOCH).astype("datetime64[D]")
    # Dates such as "March 2025" are read as the first of the month, and say nothing about weeks.
    coarse = {"month": (known == known.astype("M8[M]")).all(), "year": (known == known.astype("M8[Y]")).all()}
    units = list(_UNITS)
    for unit in units[4 if coarse["year"] else 2 if coarse["month"] else 0 :]:
        base, step = _UNITS[unit]
        shift = 3 if unit == "week" else 0  # the epoch was a Thursday, and weeks start on Monday
        numbers = (known.astype(f"M8[{base}]").astype(np.intp) + shift) // step
        if np.ptp(numbers) < np.clip(len(known) // REVIEWS_PER_PERIOD, FEW_PERIODS, MAX_PERIODS):
            break
    starts = (np.arange(numbers.min(), numbers.max() + 2) * step - shift).astype(f"M8[{base}]").astype("M8[D]")
    periods = np.full(len(days), NO_PERIOD)
    periods[dated] = numbers - numbers.min()
    return Timeline(unit, starts.tolist(), periods)
