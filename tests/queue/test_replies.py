"""`Client.score`, and the replies that it is built on."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import fakeredis
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentiq_classifier.fallback import Fallback
from sentiq_db.store import LabelStore
from sentiq_worker import Client, QueueError, Result, drain
from sentiq_worker.core.batch import Batch, Submission
from sentiq_worker.core.entries import Entry, validate
from sentiq_worker.core.scoring import commit, score
from sentiq_worker.errors import JobsLost
from sentiq_worker.queue import client, job_format
from sentiq_worker.runtime import worker
from tests.queue.rig import ROOT
from tests.queue.scorers import Keywords
from tests.queue.test_jobs import call, push
from tests.servers import wait_for
from tests.test_docs import blocks


@pytest.fixture(autouse=True)
def quick_stop(monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.02)


def scored(rig, reviews, scorer=None, **options):
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(Client(rig.redis, timeout=30).score, reviews, **options)
        rig.drain(scorer, until=results.done)
    return results.result()


def test_with_a_dataset_the_results_are_the_committed_rows(either):
    topical = Keywords(topics=("food",))
    first, blank = scored(either, [{"id": 7, "text": "good food", "revision": 2}, {"id": 8}], topical, dataset="shop")
    chances = {"negative": 0.05, "positive": 0.95}
    assert first == Result("shop", "7", "positive", 0.95, True, chances, "keywords-1", topics={"food": "positive"})
    assert (blank.id, blank.label, blank.rejected) == ("8", None, "no_text")
    assert (either.labels(), either.rejects()) == ({"7": "positive"}, {"8": "no_text"})

    (stale,) = scored(either, [{"id": 7, "text": "bad", "revision": 1}], Keywords("keywords-2"), dataset="shop")
    first.superseded = True
    assert stale == first


def test_without_a_dataset_nothing_is_stored_and_ids_are_optional(fake):
    fake.send("good stored")  # in the same batch
    results = scored(fake, ["good", {"text": "bad"}, {"id": 3, "text": "good"}, {"id": 3, "text": "bad"}, "", None])
    assert [(each.dataset, each.id, each.label or each.rejected) for each in results] == [
        *[(None, None, "positive"), (None, None, "negative"), (None, "3", "positive"), (None, "3", "negative")],
        *[(None, None, "no_text")] * 2,
    ]
    assert (fake.labels(), fake.rejects()) == ({"good stored": "positive"}, {})
    assert fake.client.score([]) == []
    with pytest.raises(TypeError, match="a list of reviews"):
        fake.client.score("good")


def test_results_keep_their_order_across_many_jobs_on_a_connection_that_decodes(sqlite_url, monkeypatch):
    monkeypatch.setattr(client, "JOB_CHARACTERS", 500)
    redis, texts = fakeredis.FakeRedis(decode_responses=True), ["good" if id % 7 else "bad" for id in range(60)]
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(Client(redis).score, ({"id": id, "text": text} for id, text in enumerate(texts)))
        assert drain(redis, sqlite_url, Keywords(), until=results.done) == {"scored": 60}
    assert [(int(each.id), each.label == "positive") for each in results.result()] == [
        (id, text == "good") for id, text in enumerate(texts)
    ]
    assert redis.keys("*:reply:*") == []


def test_the_fallback_replies_once_and_only_stored_rows_are_repaired(fake):
    failing = Fallback(Keywords(), Keywords("spare", sturdy=True))
    for options in ({}, {"dataset": "shop"}):
        assert scored(fake, [{"id": 1, "text": "good NAN"}], failing, **options)[0].model == "spare"
        assert fake.status().lanes["repair"].waiting == len(options)
    fake.drain(Keywords(sturdy=True), until=lambda: not fake.status().reviews)
    assert (fake.labels("model"), fake.redis.keys("*:reply:*")) == ({"1": "keywords-1"}, [])


def test_a_timeout_leaves_only_the_jobs_that_store_something(fake):
    for options in ({}, {"dataset": "shop"}):
        with pytest.raises(QueueError, match="Start workers"):
            Client(fake.redis, timeout=0).score([{"id": 1, "text": "good"}], **options)
        assert (fake.status().reviews, len(fake.redis.keys("rq:job:*"))) == (len(options),) * 2
    assert fake.drain() == {"labelled": 1}
    (unread,) = fake.redis.keys("*:reply:*")
    assert 0 < fake.redis.ttl(unread) <= 60


def test_a_failed_or_lost_job_raises_and_does_not_hang(real):
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(real.client.score, ["good"])
        wait_for(lambda: real.status().reviews)
        real.redis.flushall()
        assert isinstance(results.exception(30), JobsLost)
    real.start()
    with pytest.raises(QueueError, match=r"The job failed\. KeyError"):
        real.client.score(["RAISE"])
    assert real.status().failed == []  # nobody would read its reply


def test_a_worker_replies_while_redis_is_full(real):
    push(real, "a", data=call(version=2, reply="mine"))
    push(real, "b", data=call(version=2, reply="no-list"))
    real.redis.set("sentiq:sentiq:reply:no-list", "text")
    real.drain(on_commit=lambda _: real.redis.config_set("maxmemory", 1), until=lambda: True)
    assert json.loads(real.redis.lindex("sentiq:sentiq:reply:mine", 0))["job"] == "a"
    assert (real.status().reviews, real.redis.ttl("sentiq:sentiq:reply:no-list")) == (0, -1)


def test_jobs_that_ask_for_no_reply_stay_in_format_1(fake):
    data = fake.redis.hget(f"rq:job:{fake.send('good').batch}-0", "data")
    assert json.loads(data)[2] == [{"version": 1, "dataset": "shop", "reviews": [{"id": "good", "text": "good"}]}]


@pytest.mark.parametrize(
    "fields",
    [
        {"reply": "mine"},
        {"dataset": None},
        {"version": 2, "reply": "a:b"},
        {"version": 2, "reply": 5},
        {"version": 2, "dataset": None},
        {"version": 2, "dataset": None, "reply": "mine", "deletes": [{"id": "7"}]},
    ],
)
def test_a_job_with_a_bad_reply_or_no_purpose_is_refused(fields):
    with pytest.raises(QueueError, match=r"reply needs version 2|documented shape"):
        job_format.decode(call(**fields))


def test_the_documented_examples_get_their_replies(real):
    recipe = blocks(ROOT / "docs/job-format.md", "sh")[1]
    (example,) = [block for block in blocks(ROOT / "docs/producers.md", "python") if "client.score" in block]
    real.start(LEASE="10").ready()
    output = subprocess.check_output(["sh", "-ec", recipe], env=os.environ | {"SENTIQ_REDIS": real.url}, text=True)
    reply, shown = json.loads(re.search("{.*}", output)[0]), json.loads(blocks(ROOT / "docs/job-format.md", "json")[0])
    assert (list(reply), list(reply["results"][0])) == (list(shown), list(shown["results"][0]))
    exec(example, {"client": real.client})
    assert set(real.labels()) == {"7", "8"}


RECORDS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from(["good", "bad", ""]), st.none() | st.integers(0, 2))
)
SUBMISSIONS = st.tuples(st.sampled_from([None, "x", "y"]), RECORDS, st.lists(st.sampled_from("ab"), max_size=1))


def test_any_label_in_an_answer_is_the_one_in_the_table(sqlite_url):
    @settings(max_examples=60)
    @given(st.lists(SUBMISSIONS, min_size=1, max_size=4), st.data())
    def check(given, data):
        submissions = [
            Submission(
                dataset, us, [validate(Entry(*each), 0) for each in records], [*map(Entry, ids if dataset else [])]
            )
            for us, (dataset, records, ids) in enumerate(given, next(times))
        ]
        asked = sorted(data.draw(st.sets(st.sampled_from(range(len(given))), min_size=1)))
        answers = commit(store, score(Keywords(), Batch(submissions))).answers(store, asked)
        for index, results in zip(asked, answers, strict=True):
            dataset, entries = given[index][0], [*submissions[index].reviews, *submissions[index].deletes]
            table = {id: row["label"] for id, row in store.read_labels(dataset, ["a", "b"], ["label"]).items()}
            for entry, result in zip(entries, results, strict=True):
                own = {"good": "positive", "bad": "negative"}.get(entry.text)
                assert (result.dataset, result.id) == (dataset, entry.id)
                assert sum(map(bool, (result.label, result.rejected, result.deleted))) == 1
                assert result.rejected or result.label == (table.get(entry.id) if dataset else own)
                assert result.superseded or result.rejected or result.label == own

    times = iter(range(1, 10**9, 10))
    with LabelStore(sqlite_url) as store:
        check()
