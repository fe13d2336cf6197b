"""Jobs that `Client` did not write, and what RQ's own tools see."""

import json
import os
import pickle
import random
import re
import subprocess
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from rq import Queue, Worker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.suspension import resume, suspend

from sentiq_worker import QueueError
from sentiq_worker.cli import main
from sentiq_worker.queue import job_format
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.consumer import Consumer
from tests.queue.rig import ROOT
from tests.queue.scorers import Keywords
from tests.servers import wait_for

SECRET = "my private opinion"
PAYLOAD = {"version": 1, "dataset": "shop", "reviews": [{"id": "odd", "text": SECRET}]}


def call(function="sentiq.score", **fields):
    return json.dumps([function, None, [PAYLOAD | fields], {}]).encode()


def push(rig, id, **fields):
    if fields:
        rig.redis.hset(f"rq:job:{id}", mapping=fields)
    rig.redis.rpush("rq:queue:sentiq", id)


def test_unreadable_jobs_are_set_aside_and_nothing_that_they_name_is_run(real, tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return Path.touch, (marker,)

    jobs = {
        "not valid JSON": {"data": call()[:-9]},
        "is corrupt": {"data": b"x" + call()},
        "pickled": {"data": zlib.compress(pickle.dumps(Touch()))},
        "format version": {"data": call(version=3, rows=[])},
        "another function": {"data": json.dumps(["os.mkdir", None, [str(marker)], {}])},
        "function than": {"data": call("builtins.print")},
        "documented shape": {"data": call(review=[])},
        "a callback": {"data": call(), "failure_callback_name": "os.abort"},
        "or webhook": {"data": call(), "webhooks": '[{"url": "not-an-address"}]'},
        "nested more than": {"data": call().replace(b'"odd"', b"[" * 100_000 + b"]" * 100_000)},
        "over 16 MB": {"data": b" " * (job_format.MAX_BYTES + 1)},
        "16 MB. Send": {"data": zlib.compress(b" " * 4 * job_format.MAX_BYTES)},
        "more than 50,000": {"data": call(reviews=[{"id": "1"}] * 50_001)},
        "dataset's name": {"data": call(dataset="a\0")},
        "Delete number 1": {"data": call(deletes=[{"id": None}])},
        "valid JSON. Send": {"status": "nonsense", "retries_left": "x", "bytes": "1e9", "enqueued_us": "soon"},
        "gone from Redis": {},
        "data is gone": {},
    }
    real.send("good 1")
    real.redis.set(f"rq:job:{len(jobs) - 1}", "not a hash")
    for number, fields in enumerate(jobs.values()):
        push(real, number, **fields)
    real.send("good 2")
    worker = real.start("--burst")
    assert worker.wait(60) == 0
    assert f"set aside as unreadable: {len(jobs)}." in worker.log.splitlines()[-1]
    assert sorted(real.labels()) == ["good 1", "good 2"]
    Queue("sentiq", real.redis).failed_job_registry.cleanup(2**40)
    shown = CliRunner().invoke(main, ["status", "--redis", real.url]).output
    for number, reason in enumerate(jobs):
        assert re.search(f"(?m)^  {number}  .*{reason}", shown)
        assert real.redis.ttl(f"rq:job:{number}") == -1
    assert not marker.exists()
    assert SECRET not in worker.log + shown


def test_a_burst_tells_of_labels_that_the_fallback_wrote(real):
    real.send("good NAN")
    worker = real.start("--burst", "--fallback=spare")
    assert worker.wait(60) == 0
    assert "labels from the fallback: 1." in worker.log


def test_retry_replays_a_failed_job_in_its_old_place_among_the_edits(real):
    key = f"rq:job:{real.send(a='bad', b='bad').batch}-0"
    real.redis.hset(key, "webhooks", "[]")
    real.send(a="good")
    real.drain()
    assert [(job.lane, job.reviews) for job in real.status().failed] == [("live", 2)]
    real.redis.hdel(key, "webhooks")
    assert "Queued 1 " in CliRunner().invoke(main, ["retry"], env={"SENTIQ_REDIS": real.url}).output
    assert (real.status().failed, real.status().reviews) == ([], 2)
    real.drain()
    assert real.labels() == {"a": "positive", "b": "negative"}


def test_another_producers_bad_reviews_are_rejects(either):
    reviews = [
        {"id": 1, "text": "good \ud83d [[", "shop": {"a": [1]}},
        {"id": "2", "text": {}},
        {"id": "3", "text": None},
    ]
    reviews += [{"id": "4\0", "text": "good"}, "good", {"id": "5", "reason": ["x"], "detail": "\0"}]
    push(either, "foreign", data=call(reviews=reviews, deletes=[{"id": 9, "text": "good"}]))
    push(either, "foreign")
    push(either, "empty", data=call(reviews=[]))
    assert either.drain() == {"labelled": 1, "rejected": 5, "deleted": 1}
    assert sorted(either.rejects().values()) == ["bad_id", "bad_record", "bad_text", "no_text", "other"]
    assert either.status().failed == []


def test_a_damaged_job_is_read_or_refused_but_never_raises_anything_else():
    rng, whole = (
        random.Random(0),
        call(reviews=[{"id": "a", "text": "é", "revision": 1, "rating": 4}], deletes=[{"id": "b"}]),
    )
    pieces = [b"null", b"[", b"{}", b'"', b"\\", b"\xff", b"1e999", b"9" * 5000, b"\\ud800", b"true", b",", b"NaN", b""]
    outcomes = set()
    for _ in range(5000):
        start = rng.randrange(len(whole))
        try:
            outcomes.add(
                type(job_format.decode(whole[:start] + rng.choice(pieces) + whole[start + rng.randrange(5) :]))
            )
        except QueueError:
            outcomes.add(QueueError)
    assert outcomes == {job_format.Payload, QueueError}


def test_the_documented_recipe_works_with_redis_cli(real):
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/job-format.md").read_text(), re.S)[1]
    real.send(**{"7": "good"})
    subprocess.run(["sh", "-ec", recipe], env=os.environ | {"SENTIQ_REDIS": real.url}, check=True)
    assert real.drain() == {"labelled": 1, "superseded": 1}
    assert real.labels() == {"7": "negative"}  # the later text, which lacks the keyword


def test_rqs_own_status_and_registries_stay_true(real):
    queue, seen = Queue("sentiq", real.redis, serializer=JSONSerializer), []
    ids = [f"{real.send(SECRET).batch}-0", queue.enqueue("sentiq.score", PAYLOAD).id]

    def look():
        jobs = [Job.fetch(id, real.redis, JSONSerializer) for id in ids]
        registries = queue, queue.started_job_registry, queue.finished_job_registry
        return {job.get_status() for job in jobs}, [set(each.get_job_ids()) for each in registries]

    assert look() == ({"queued"}, [set(ids), set(), set()])
    assert Job.fetch(ids[0], real.redis).description == "1 reviews"
    scorer = Keywords()
    real.drain(scorer, on_commit=lambda _: seen.append((look(), [w.queue_names() for w in Worker.all(queue=queue)])))
    assert seen == [(({"started"}, [set(), set(ids), set()]), [["sentiq", "sentiq.bulk", "sentiq.repair"]])]
    assert look() == ({"finished"}, [set(), set(), set(ids)])
    assert scorer.batches == [2]
    assert Worker.all(queue=queue) == []
    assert SECRET not in str(real.redis.hgetall(f"rq:job:{ids[0]}"))


def test_rq_suspend_pauses_workers(real):
    suspend(real.redis)
    real.send("good")
    real.start().ready()
    with pytest.raises(TimeoutError):
        wait_for(real.labels, 0.5)
    resume(real.redis)
    wait_for(real.labels)


def test_a_job_that_rqs_own_clean_up_took_back_is_still_scored(real):
    real.send("good")
    with closing(QueueConnection(real.redis, "sentiq")) as connection:
        Consumer(connection).claim(1, may_be_alone=True)
    Queue("sentiq", real.redis).started_job_registry.cleanup(2**40)  # as `rq info` does once the lease is over
    assert real.drain() == {"labelled": 1}


def test_a_time_in_the_wrong_unit_is_replaced_by_the_time_of_the_claim(fake):
    fake.send(odd="good")
    push(fake, "milliseconds", data=call(), enqueued_us=1_700_000_000_000)
    fake.drain()
    assert fake.labels() == {"odd": "negative"}
