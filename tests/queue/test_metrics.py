import json
import re
import shutil
import signal
import subprocess
import time

import pytest

from tests.queue.rig import ROOT
from tests.server_fixtures import require


def series(process):
    return {(sample.name, *sorted(sample.labels.items())) for sample in process.samples()}


def test_counters_equal_the_rows_and_every_series_is_there_from_the_start(production):
    worker = production.start("--model=keywords-cascade", "--log-format=json", LEASE="10").ready()
    before = series(worker)
    texts = [("good", 5), ("good lid zzz", 1), ("bad", 2), ("meh", 3), ("bad " * 101, None), ("", 5)]
    reviews = [{"id": id, "text": text, "rating": rating} for id, (text, rating) in enumerate(texts)]
    production.client.enqueue([{"id": 0, "text": "bad"}, *reviews], dataset="shop")
    production.client.delete(["9"], dataset="other", bulk=True)
    production.await_empty()

    for label, stage, count in production.query("SELECT label, stage, count(*) FROM labels GROUP BY 1, 2"):
        assert worker.metric("labels_total", label=label, stage=stage, model="keywords-cascade") == count
    for name, labels, value in [
        ("labels_total", {}, 5),
        ("labels_total", {"stage": "dear"}, 1),
        ("reviews_total", {"outcome": "labelled"}, len(production.labels())),
        ("reviews_total", {"outcome": "superseded"}, 1),
        ("reviews_total", {"outcome": "deleted"}, 1),
        ("rejects_total", {"reason": "no_text"}, len(production.rejects())),
        ("review_latency_seconds_count", {"lane": "live"}, 7),
        ("review_latency_seconds_count", {"lane": "bulk"}, 1),
        ("step_seconds_count", {"step": "model"}, 1),
        ("batch_reviews_sum", {}, 6),
        ("batch_tokens_sum", {}, 108),
        ("tokens_total", {"kind": "text"}, 108),
        ("truncated_reviews_total", {}, 1),
        ("confidence_bucket", {"le": "0.9"}, 1),
        ("confidence_sum", {}, pytest.approx(2 * 0.95 + 3 * 0.98 + 0.6)),
        ("undecided_reviews_total", {}, 1),
        ("words_total", {"kind": "unknown"}, 1),
        ("rated_reviews_total", {"label_agrees": "true"}, 2),
        ("rated_reviews_total", {"label_agrees": "false"}, 1),
        ("baseline_undecided_ratio", {}, 0.2),
        ("model_info", {"model": "keywords-cascade", "fallback": "none", "device": "cpu"}, 1),
    ]:
        assert (name, worker.metric(name, **labels)) == (name, value)
    assert series(worker) == before

    page = worker.get("/metrics")[1]
    documented = set(re.findall(r"sentiq_(?!http_)\w+", (ROOT / "docs/metrics.md").read_text()))
    assert set(re.findall(r"# TYPE (sentiq_\w+)", page)) == documented
    require(shutil.which("promtool"), "promtool")
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
    assert worker.stop() == 0
    assert {json.loads(line)["pid"] for line in worker.log.splitlines()} == {worker.pid}


def test_queue_figures_are_exported_once_and_outlive_the_workers(real, redis_server):
    real.redis.set("rq:suspended", 1)
    real.send("a", "b")
    real.send("c", bulk=True)
    workers = [real.start(SENTIQ_METRICS_PORT="", LEASE="10") for _ in range(2)]
    assert len({worker.ready().port for worker in workers}) == 2
    assert sorted(worker.metric("queue_reviews") or 0 for worker in workers) == [0, 3]

    clash = real.start(f"--metrics-port={workers[0].port}", command="monitor")
    assert (clash.wait(60), "is in use" in clash.log) == (1, True)
    monitor = real.start(command="monitor").ready()
    assert (monitor.metric("queue_reviews"), monitor.metric("queue_workers")) == (3, 2)
    assert [worker.metric("queue_reviews") for worker in workers] == [None, None]

    status = real.start("--json", command="status")
    assert status.wait(60) == 0
    assert {(each["pid"], each["device"], each["metrics_port"]) for each in json.loads(status.log)["workers"]} == {
        (worker.pid, "cpu", worker.port) for worker in workers
    }
    assert [worker.stop() for worker in workers] == [0, 0]
    assert (monitor.metric("queue_workers"), monitor.metric("queue_jobs", lane="bulk")) == (0, 1)
    assert 0.5 < monitor.metric("queue_oldest_age_seconds", lane="live") < 600
    redis_server.process.send_signal(signal.SIGSTOP)
    try:
        since, samples = time.monotonic(), {sample.name: sample.value for sample in monitor.samples()}
        assert time.monotonic() - since < 10  # Prometheus's own patience
        assert (samples["sentiq_redis_up"], "sentiq_queue_reviews" in samples) == (0, False)
        assert monitor.get("/readyz")[0] == 503
    finally:
        redis_server.process.send_signal(signal.SIGCONT)
    assert monitor.stop() == 0
