"""What release 0.1.0 stored must open and give the same answers in every later release."""

import json
import shutil
import uuid
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from sentiq_db.errors import DataError
from sentiq_db.store import LabelStore
from sentiq_worker.cli import main
from tests.queue.rig import Rig
from tests.queue.scorers import Keywords

HERE = Path(__file__).parent


@pytest.fixture
def old_db(db_url):
    if db_url.startswith("sqlite"):
        shutil.copy(HERE / "labels.sqlite", db_url.removeprefix("sqlite:///"))
    else:
        with psycopg.connect(db_url) as connection:
            connection.execute((HERE / "labels-postgres.sql").read_text(encoding="utf-8"))
    return db_url


@pytest.fixture
def rig(old_db, redis_server, tmp_path):
    with redis_server.connect() as redis, Rig(redis, old_db, tmp_path, redis_server.url) as rig:
        yield rig


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_every_row_is_exported_as_before_with_and_without_a_migration(old_db, tmp_path):
    def worker(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--db", old_db], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    kind = "sqlite" if old_db.startswith("sqlite") else "postgres"
    for _ in range(2):
        for table, options in (("labels", []), ("rejects", ["--rejects"])):
            worker("export", "--out", tmp_path / "out.jsonl", *options)
            expected = rows(HERE / f"{kind}-{table}.jsonl")
            assert [{name: row[name] for name in expected[0]} for row in rows(tmp_path / "out.jsonl")] == expected
        worker("migrate")


def test_old_labels_have_no_topics_until_they_are_scored_with_them(rig):
    before = rig.labels("CAST(topics AS TEXT)")
    assert set(before.values()) == {None}
    rig.client.enqueue([{"id": "numbered", "text": "bad price", "revision": 9}], dataset="shop")
    rig.drain(Keywords(topics=("price",)))
    assert rig.labels('CAST(topics AS TEXT) LIKE \'{"price":%"negative"}\'') == before | {"numbered": True}


def test_stored_revisions_and_deletes_still_decide(rig):
    late = {"numbered": 2, "cancelled": 5}
    rig.client.enqueue([{"id": id, "text": "bad", "revision": late[id]} for id in late], dataset="shop")
    assert rig.drain() == {"superseded": 2}
    rig.client.enqueue([{"id": id, "text": "bad", "revision": late[id] + 2} for id in late], dataset="shop")
    assert rig.drain() == {"labelled": 2}
    assert (rig.labels()["numbered"], rig.labels()["cancelled"]) == ("negative", "negative")


def test_queued_jobs_are_scored(rig):
    for key, stored in json.loads((HERE / "queued-jobs.json").read_text()).items():
        kind, value = stored["type"], stored["value"]
        if kind == "hash":
            rig.redis.hset(key, mapping=value)
        elif kind == "string":
            rig.redis.set(key, value)
        else:
            {"list": rig.redis.rpush, "set": rig.redis.sadd}[kind](key, *value)
    assert rig.status().reviews == 5
    rig.drain()
    labels = rig.query("SELECT review_id, label, numbered FROM labels WHERE dataset = 'q' ORDER BY 1")
    assert labels == [("1", "positive", False), ("2", "negative", True)]
    assert (rig.rejects()["3"], rig.status().reviews, rig.status().failed) == ("no_text", 0, [])


def test_an_old_dataset_refuses_other_labels_and_takes_neutral(rig):
    rig.send("good")
    with pytest.raises(DataError, match="holds the labels negative, positive"):
        rig.drain(Keywords(labels=("low", "high")))
    assert rig.drain(Keywords(labels=("negative", "neutral", "positive"))) == {"labelled": 1}


@pytest.mark.parametrize("db_url", ["postgres"], indirect=True)
def test_a_user_with_grants_on_the_old_tables_can_write_after_the_migration(rig, old_db):
    name = f'"A user {uuid.uuid4().hex[:8]}"'
    with psycopg.connect(old_db) as connection:
        connection.execute(f"CREATE ROLE {name}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}")
    LabelStore(old_db).close()
    with psycopg.connect(old_db) as connection:
        connection.execute(f"SET ROLE {name}")
        assert connection.execute("INSERT INTO sentiq_datasets (dataset) VALUES ('new')").rowcount == 1
