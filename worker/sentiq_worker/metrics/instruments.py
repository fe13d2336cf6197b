"""Counters and histograms that take a whole batch at once, and have every series from the start."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString


class Counts:
    """`values` has an axis for each label."""

    def __init__(self, name: str, meaning: str, **series: Sequence[str]) -> None:
        self.name, self.meaning, self.series = f"sentiq_{name}", meaning, series
        self.values = np.zeros([len(values) for values in series.values()])

    def family(self, queue: str) -> Metric:
        family = CounterMetricFamily(self.name, self.meaning, labels=["queue", *self.series])
        for labels, value in zip(product(*self.series.values()), self.values.flat, strict=True):
            family.add_metric([queue, *labels], value)
        return family


class Histogram:
    """prometheus-client's own takes one value a call, which would cost more than scoring a short review."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float], **series: Sequence[str]) -> None:
        self.name, self.meaning, self.series, self.bounds = f"sentiq_{name}", meaning, series, list(bounds)
        # Not numpy's arrays, which are slow to change one element of.
        self.counts = {labels: array("d", [0] * (len(bounds) + 1)) for labels in product(*series.values())}
        self.sums = dict.fromkeys(self.counts, 0.0)
        self._float32_bounds = np.array(bounds, np.float32)

    def observe(self, value: float, *labels: str, times: int = 1) -> None:
        self.counts[labels][bisect_left(self.bounds, value)] += times
        self.sums[labels] += value * times

    def observe_all(self, values: NDArray[np.float32]) -> None:
        counts = np.frombuffer(self.counts[()])
        counts += np.bincount(self._float32_bounds.searchsorted(values), minlength=len(counts))
        self.sums[()] += float(values.sum(dtype=np.float64))

    def family(self, queue: str) -> Metric:
        family = HistogramMetricFamily(self.name, self.meaning, labels=["queue", *self.series])
        edges = [*map(floatToGoString, self.bounds), "+Inf"]
        for labels, counts in self.counts.items():
            family.add_metric([queue, *labels], list(zip(edges, accumulate(counts), strict=True)), self.sums[labels])
        return family


def geometric(first: float, factor: float, count: int) -> list[float]:
    return [float(f"{first * factor**step:.6g}") for step in range(count)]
