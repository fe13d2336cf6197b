"""Models that fail, and models that change."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import sentiq_classifier
from sentiq_classifier.errors import ModelError
from sentiq_classifier.fallback import Fallback
from sentiq_db.store import DatabaseDown
from sentiq_worker import Client, QueueError
from sentiq_worker.core.models import open_scorer
from tests.classifier.test_scoring import limit_memory
from tests.queue.scorers import Keywords
from tests.servers import wait_for


def rows(rig):
    return {
        id: (model, stage, bool(degraded))
        for id, model, stage, degraded in rig.query("SELECT review_id, model, stage, degraded FROM labels")
    }


def test_degraded_rows_wait_for_repair_and_count_toward_the_limit(production):
    production.send(a="good NAN")
    production.send(b="good")
    worker = production.start("--fallback=spare", LEASE="10")
    wait_for(lambda: rows(production) == {"a": ("spare", "fallback", True), "b": ("keywords-1", "main", False)})
    assert worker.metric("labels_total", stage="fallback", model="spare") >= 2
    assert worker.stop() == 0
    assert production.status().lanes["repair"].waiting == 1
    with pytest.raises(QueueError, match="stayed full"):
        Client(production.redis, max_bytes=1000, timeout=0).enqueue([{"id": "c", "text": "good"}], dataset="shop")
    production.drain(Keywords("keywords-2", sturdy=True))
    assert rows(production)["a"] == ("keywords-2", "main", False)
    assert production.status().reviews == 0


def test_after_a_fatal_cuda_error_the_batch_is_saved_and_the_process_exits(real):
    real.send(a="good CUDA")
    worker = real.start("--fallback=spare")
    assert worker.wait(60) == 1
    assert "The GPU failed: CUDA error" in worker.log
    assert "Traceback" not in worker.log
    assert rows(real) == {"a": ("spare", "fallback", True)}
    for _ in range(3):  # a job that does it every time stops coming back
        with pytest.raises(ModelError, match="GPU failed"):
            real.drain(Fallback(Keywords(), Keywords("spare", sturdy=True)))
    assert [job.lane for job in real.status().failed] == ["repair"]


def test_a_gpu_that_dies_under_an_idle_worker_ends_it(real, tmp_path):
    worker = real.start("--gpu=1", GPU_DEAD_FILE=str(tmp_path / "dead")).ready()
    wait_for(lambda: worker.metric("gpu_memory_used_bytes") == 3 << 30)
    assert real.status().workers[0].device == "cuda:1"
    (tmp_path / "dead").touch()
    assert worker.wait(60) == 1
    assert "The GPU failed" in worker.log


@pytest.mark.parametrize("other", [{"labels": ("bad", "good")}, {"language": "fr"}])
def test_a_fallback_with_other_labels_or_another_language_is_never_used(monkeypatch, other):
    models = {"mlp": Keywords("mlp"), "fitting": Keywords(), "other": Keywords(**other)}
    monkeypatch.setattr(sentiq_classifier, "load", lambda name, *_: models[name])
    assert open_scorer("fitting", None, None, None)[0].spare is models["mlp"]
    assert open_scorer("other", None, None, None)[0] is models["other"]
    with pytest.raises(ModelError, match="cannot stand in"):
        open_scorer("other", "mlp", None, None)


def test_a_worker_whose_model_or_device_is_unusable_exits_before_it_claims(real, tiny_mlp, tmp_path):
    broken = shutil.copytree(tiny_mlp, tmp_path / "broken")
    next(broken.glob("*.safetensors")).write_bytes(b"cut short")
    job = f"rq:job:{real.send('good').batch}-0"
    before = real.redis.hgetall(job)
    for worker in [real.start(f"--model={broken}"), real.start(f"--model={tiny_mlp}", "--gpu=99")]:
        assert worker.wait(120) == 1
        assert "Error: " in worker.log
        assert "Traceback" not in worker.log
    assert real.redis.hgetall(job) == before


def test_drain_raises_and_leaves_the_jobs_queued(fake, monkeypatch):
    def down(changes, clock):
        raise DatabaseDown("down")

    fake.send("NAN")
    with pytest.raises(ModelError):
        fake.drain()
    monkeypatch.setattr(fake.store, "write", down)
    with pytest.raises(DatabaseDown):
        fake.drain(Keywords(sturdy=True))
    assert (fake.status().lanes["live"].waiting, fake.status().retries) == (1, 0)


def test_rolling_between_two_models_ten_times_under_load(production, tiny_mlp, tiny_transformer):
    done, folders = Event(), itertools.cycle([tiny_mlp, tiny_transformer])
    # The two differ in how sure they are, so a row's confidence shows which one really scored it.
    scorers = list(map(sentiq_classifier.load, (tiny_mlp, tiny_transformer)))
    for text in ("good, but boring", "bad, but lovely", "the film"):
        own = {each.version: each.score([text]).confidence[0] for each in scorers}
        if max(own.values()) - min(own.values()) > 1e-3:
            break
    else:
        pytest.fail("the two models are equally sure of every text")

    def load():
        sent = 0
        while not done.wait(0.05):
            sent += production.send(**{str(id): text for id in range(sent, sent + 20)}).reviews
        return sent

    def start():
        worker = production.start(f"--model={next(folders)}", "--fallback=none", LEASE="10").ready()
        wait_for(lambda: worker.metric("labels_total"))
        return worker

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(load)
        try:
            old = start()
            for _ in range(10):
                new = start()
                assert old.stop() == 0
                old = new
        finally:
            done.set()
    production.await_empty()
    assert len(production.labels()) == sending.result()
    assert (production.status().retries, production.status().failed) == (0, [])
    stored = production.query("SELECT DISTINCT model, confidence FROM labels")
    assert {model for model, _ in stored} == own.keys()
    assert all(confidence == pytest.approx(own[model], abs=1e-5) for model, confidence in stored)


def test_running_out_of_gpu_memory_halves_the_batch_and_the_next_ones(fake, tiny_mlp):
    scorer, splits = sentiq_classifier.load(tiny_mlp), []
    limit_memory(scorer, 30)
    for dataset in ("first", "second"):
        fake.send(*(f"great, love it {id}" for id in range(100, 200)), dataset=dataset)
        outcomes = fake.drain(scorer, on_commit=lambda committed: splits.append(committed.scored.scores.memory_splits))
        assert outcomes == {"labelled": 100}
    assert splits == [3, 0]
    assert fake.query("SELECT DISTINCT label, degraded FROM labels") == [("positive", False)]


def test_the_mlp_stands_in_for_a_transformer_that_gives_nan(fake, tiny_mlp, tiny_transformer):
    scorer, _ = open_scorer(str(tiny_transformer), str(tiny_mlp), None, None)
    scorer.main.network.blend[0] = float("nan")
    fake.send(a="terrible, I hate it")
    fake.drain(scorer)
    assert rows(fake) == {"a": (scorer.spare.version, "fallback", True)}
    scorer.main.network.blend[0] = 1
    fake.drain(scorer)
    assert (rows(fake), fake.labels()) == ({"a": (scorer.main.version, "main", False)}, {"a": "negative"})
