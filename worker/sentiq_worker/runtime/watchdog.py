"""Ends the process when the model hangs. The job's lease then runs out, and it is tried again alone."""

import faulthandler
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sentiq_classifier.scorer import Scorer
from sentiq_worker.health import Health

SAMPLE = ["It came on time and works, though the lid is loose and I would not pay this much again. " * 8] * 2
SLACK = 10
STDERR = 2  # sys.stderr may have been replaced by something without a descriptor


class Watchdog:
    """A slow model has not hung, so the time allowed grows with the batch, at the speed measured at start-up."""

    def __init__(self, scorer: Scorer, health: Health, seconds: float) -> None:
        # A cascade may pass a whole batch on to its expensive model.
        slowest, timings = scorer, list[float]()
        for inner in ("main", "scorer", "expensive"):  # of a Fallback, a Narrowed and a Cascade
            slowest = getattr(slowest, inner, slowest)
        # The first run may fill caches. A quick model gets more runs, since one pause would distort its speed.
        while len(timings) < 2 or (len(timings) < 20 and len(timings) * min(timings) < 0.2):
            start = time.perf_counter()
            slowest.score(SAMPLE)
            timings.append(time.perf_counter() - start)
        self.seconds_per_character, self.health, self.seconds = min(timings) / _weight(SAMPLE), health, seconds

    @contextmanager
    def watch(self, texts: Sequence[str]) -> Iterator[None]:
        allowance = self.seconds + SLACK * self.seconds_per_character * _weight(texts)
        self.health.scoring_due = time.monotonic() + allowance / 2
        # Its timer is a C thread, so it fires even if the hung call holds the GIL.
        faulthandler.dump_traceback_later(allowance, file=STDERR, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self.health.scoring_due = math.inf


def _weight(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + 100 * len(texts)
