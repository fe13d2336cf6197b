import io
import math
from contextlib import redirect_stderr
from types import SimpleNamespace

from sentiq_worker.health import Health
from sentiq_worker.runtime import watchdog
from sentiq_worker.runtime.watchdog import Watchdog
from tests.queue.scorers import Keywords


def test_a_batch_is_watched_where_stderr_is_no_file():
    health = Health()
    with redirect_stderr(io.StringIO()), Watchdog(Keywords(), health, 600).watch(["good"]):
        assert health.scoring_due < math.inf
    assert health.scoring_due == math.inf


def test_a_pause_at_the_start_does_not_make_a_model_seem_slow(monkeypatch):
    durations, now = iter([0.5, 0.02]), [0.0]

    def score(texts):
        now[0] += next(durations, 0.0001)

    monkeypatch.setattr(watchdog, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    assert Watchdog(SimpleNamespace(score=score), Health(), 600).seconds_per_character < 1e-7
