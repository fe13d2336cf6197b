import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import redis

from sentiq_db.records import Reject, Review
from sentiq_worker import Client, QueueError
from sentiq_worker.core.entries import MAX_ID, MAX_TEXT
from tests.queue.rig import ROOT
from tests.servers import wait_for


def long_reviews(count):
    return ({"id": id, "text": "good " * 2000} for id in range(count))


@pytest.mark.parametrize(
    ("code", "also"), [("from sentiq_worker import Client, Result", set()), ("import sentiq_worker.cli", {"redis"})]
)
def test_a_producer_and_the_help_import_nothing_heavy(code, also):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert set(loaded.split()) & {"torch", "spacy", "numba", "sqlalchemy", "duckdb", "pyarrow", "rq", *also} == set()
    assert set(loaded.split()) & {"aiohttp", "uvloop", "numpy"} == set()


def test_the_documented_test_of_a_producer_passes(tmp_path):
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/producers.md").read_text(), re.S)[-1], names)
    names["test_a_review_is_labelled"](tmp_path)


def test_each_bad_review_is_one_reject_and_its_neighbours_are_scored(either):
    key = uuid.uuid4()
    good = [{"id": "nul", "text": "good\0"}, {"id": "half", "text": "good \ud83d"}, {"id": np.int64(3), "text": "good"}]
    good += [{"id": key, "text": np.str_("good"), "revision": 2.0, "rating": "five", "extra": object()}]
    good += [Review("record", "good"), {"id": "longest", "text": "good".ljust(MAX_TEXT), "rating": float("nan")}]
    bad = {"no_text": [None, "", " \n\u3000"], "bad_text": [5, float("nan"), b"x", [[]]]}
    bad["text_too_long"] = ["x" * (MAX_TEXT + 1)]
    records = [{"id": f"{reason}{n}", "text": text} for reason, texts in bad.items() for n, text in enumerate(texts)]
    expected = [reason for reason, texts in bad.items() for _ in texts]
    ids = ["a\0b", "a\0c", "\ud83d", "x" * (MAX_ID + 1), "x" * (MAX_ID + 2), "", None, None, 1.5, True, [1], 10**5000]
    records += [{"id": id, "text": "good"} for id in ids]
    revisions = [-1, 2**63, "3", 1.5, True, float("nan"), float("inf")]
    records += [{"id": f"revision{n}", "text": "good", "revision": revision} for n, revision in enumerate(revisions)]
    records += [Reject("broken", "bad_record", "line \0 9")]
    expected += ["bad_id"] * len(ids) + ["bad_revision"] * len(revisions) + ["bad_record"]
    for _ in range(2):
        either.client.enqueue(records[:5] + good + records[5:], dataset="shop")
        assert either.drain() == {"labelled": len(good), "rejected": len(records)}
        assert either.labels() == dict.fromkeys(["nul", "half", "3", str(key), "record", "longest"], "positive")
        assert sorted(either.rejects().values()) == sorted(expected)


def test_misuse_is_refused_before_anything_is_queued(fake):
    for error, call in [
        (TypeError, lambda: fake.client.enqueue({"id": "7", "text": "good"}, dataset="shop")),
        (TypeError, lambda: fake.client.enqueue(["good"], dataset="shop")),
        (TypeError, lambda: fake.client.delete("17", dataset="shop")),
        (QueueError, lambda: fake.client.delete(["7"], dataset="shop", revision="latest")),
        (QueueError, lambda: fake.send("good", dataset="")),
        (QueueError, lambda: fake.send("good", dataset="x" * 129)),
        (QueueError, lambda: Client(fake.redis, "sentiq.bulk")),
    ]:
        with pytest.raises(error):
            call()
    assert fake.redis.keys() == []


def test_results_come_back_in_the_order_of_the_queue(fake):
    texts, results = ["good", "", "bad"] * 4000, []
    receipt = fake.client.enqueue(({"id": n % 5000, "text": text} for n, text in enumerate(texts)), dataset="shop")
    fake.drain(on_commit=lambda committed: results.extend(committed.results()))
    assert receipt.jobs > 2
    assert [(int(result.id), result.label or result.rejected) for result in results] == [
        (n % 5000, {"good": "positive", "": "no_text", "bad": "negative"}[text]) for n, text in enumerate(texts)
    ]


def test_a_backfill_waits_for_room_and_leaves_some_for_live_reviews(real):
    client, sizes = Client(real.redis, max_bytes=2_000_000, timeout=0.2), []
    with pytest.raises(QueueError, match="stayed full"):
        client.enqueue(long_reviews(10**9), dataset="shop", bulk=True)
    client.enqueue([{"id": "live", "text": "good"}], dataset="shop")
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(Client(real.redis, max_bytes=2_000_000).enqueue, long_reviews(1000), dataset="shop")
        real.drain(until=sending.done, on_commit=lambda _: sizes.append(real.status().bytes))
    assert len(real.labels()) == 1001
    assert 1_000_000 < max(sizes) <= 2_000_000


def test_jobs_removed_by_hand_do_not_block_the_queue(fake):
    client = Client(fake.redis, max_bytes=1000, timeout=0)
    client.enqueue(long_reviews(1), dataset="shop")
    fake.redis.delete("rq:queue:sentiq")
    assert client.enqueue(long_reviews(1), dataset="shop").jobs == 1


def test_producers_wait_before_maxmemory_and_workers_go_on_past_it(real):
    real.redis.config_set("maxmemory", 12_000_000)
    with pytest.raises(QueueError, match="stayed full"):
        Client(real.redis, timeout=0.2).enqueue(long_reviews(10**9), dataset="shop")
    queued = real.status().reviews
    assert queued > 100
    assert real.redis.info("errorstats").get("errorstat_OOM") is None
    real.redis.config_set("maxmemory", 1)
    assert real.start("--burst").wait(60) == 0
    assert len(real.labels()) == queued


def test_an_enqueue_whose_reply_is_lost_is_not_queued_twice_and_outranks_nothing(real, monkeypatch):
    execute = redis.client.Pipeline.execute

    def lose_reply(pipeline):
        monkeypatch.undo()
        execute(pipeline)
        meanwhile()
        raise redis.ConnectionError("lost")

    def expire_and_edit():
        real.send(a="good")
        real.drain()
        real.redis.delete(*real.redis.keys("rq:job:*"))

    for meanwhile, queued in [(list, 1), (expire_and_edit, 1)]:  # noqa: B007
        monkeypatch.setattr(redis.client.Pipeline, "execute", lose_reply)
        real.send(a="bad")
        assert real.status().reviews == queued
        real.drain()
    assert real.labels() == {"a": "positive"}


def test_wait_returns_after_the_commit_and_tells_of_failed_jobs(real):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(real.client.wait, real.send("good"))
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        real.drain()
        wait_for(waiting.done)
    receipt = real.send("bad")
    real.redis.hset(f"rq:job:{receipt.batch}-0", "data", "corrupt")
    real.drain()
    with pytest.raises(QueueError, match="worker retry"):
        real.client.wait(receipt)
