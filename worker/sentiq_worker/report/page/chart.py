"""Where the marks of the trend chart go, in percent of its width and height, so that it fits any screen."""

import math
from datetime import date
from typing import NamedTuple

from sentiq_worker.report.findings import Period, Trend, Unit

MAX_TICKS = 7
_TICK_FORMATS = {"day": "%-d %b", "week": "%-d %b", "month": "%b", "quarter": "%b", "year": "%Y"}


class Mark(NamedTuple):
    period: Period
    left: float
    width: float


class Tick(NamedTuple):
    at: float
    text: str
    year: str  # empty if the tick before it has the same


class Chart(NamedTuple):
    top: float  # the share at the top edge
    grid: list[float]
    points: list[Mark]
    levels: list[Mark]
    ticks: list[Tick]

    def height(self, share: float) -> float:
        return round(100 * min(share / self.top, 1), 2)


def lay_out(trend: Trend) -> Chart:
    periods, width = trend.periods, 100 / len(trend.periods)
    lefts = {period.start: at * width for at, period in enumerate(periods)}
    rights = {period.end: (at + 1) * width for at, period in enumerate(periods)}

    def marks(spans: list[Period]) -> list[Mark]:
        filled = (span for span in spans if span.negative.total)
        return [
            Mark(span, round(lefts[span.start], 2), round(rights[span.end] - lefts[span.start], 2)) for span in filled
        ]

    # The wide interval of a nearly empty period may run off the top.
    highest = max(min(each.negative.high, each.negative.share + 0.12) for each in periods if each.negative.total)
    step = 0.05 if highest <= 0.2 else 0.1 if highest <= 0.5 else 0.2
    grid = [line * step for line in range(math.ceil(round(highest / step, 6)) + 1)]
    starts = [period.start for period in periods[:: math.ceil(len(periods) / MAX_TICKS)]]
    ticks = [
        _tick(lefts[start] + width / 2, start, earlier, trend.unit)
        for earlier, start in zip([None, *starts], starts, strict=False)
    ]
    return Chart(grid[-1], grid, marks(periods), marks(trend.levels), ticks)


def _tick(at: float, start: date, earlier: date | None, unit: Unit) -> Tick:
    same_year = unit == "year" or (earlier is not None and earlier.year == start.year)
    return Tick(round(at, 2), format(start, _TICK_FORMATS[unit]), "" if same_year else str(start.year))
