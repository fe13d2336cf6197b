import itertools
import json
import random
import uuid
from dataclasses import replace

import click
import pytest
import sqlalchemy as sa

from sentiq_classifier.fallback import Fallback
from sentiq_db.sources import SourceDown, SourceTable
from sentiq_db.sources.engine import reading
from sentiq_worker import Client
from sentiq_worker.cli import main
from sentiq_worker.feeds.sync.passes import Sync
from tests.feeds.stored import stored
from tests.queue.scorers import Keywords


def test_labels_follow_the_table(shop):
    shop.fill(range(0, 40, 2))
    shop.audit(missing=20)
    assert shop.sync() == {"read": 20, "new": 20, "enqueued": 20}
    assert "20 reviews are still queued" in shop.run("audit", exits=1).stderr
    shop.drain()
    assert shop.sync() == {"read": 20, "unchanged": 20}
    assert not shop.drain()

    shop.sql("INSERT INTO reviews VALUES (1, 'bad one', 1), (3, NULL, 1)")  # behind every key and time seen so far
    shop.sql("UPDATE reviews SET body = CASE id WHEN 2 THEN 'bad now' ELSE ' ' END WHERE id IN (2, 4)")
    shop.sql("DELETE FROM reviews WHERE id IN (6, 38)")
    shop.audit(missing=2, stale=2, orphaned=2)
    counts = {"read": 20, "new": 2, "edited": 2, "unchanged": 16, "deleted": 2}
    assert shop.sync("--dry-run") == counts
    assert not shop.drain()
    with shop.working():
        assert shop.sync("--wait") == counts | {"enqueued": 4}
        shop.audit()
    assert stored(shop.db) == {"0": "positive", "1": "negative", "2": "negative"} | {
        str(id): "positive" for id in range(8, 38, 2)
    }

    shop.sql("UPDATE reviews SET body = 'good now' WHERE id = 4")
    shop.sql("DELETE FROM reviews WHERE id = 3")
    shop.sql("INSERT INTO reviews VALUES (6, 'good again', 5)")
    shop.audit(missing=2, orphaned=1)
    shop.sync()
    shop.drain()
    shop.audit()
    assert stored(shop.db, "SELECT review_id, reason FROM rejects") == {}


@pytest.mark.parametrize("kind", ["text", "uuid"])
def test_keys_that_the_databases_sort_differently(shop, kind):
    chance, postgres = random.Random(1), shop.engine.name == "postgresql"
    ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(30)]
    key = "UUID" if postgres else "TEXT"
    if kind == "text":
        ids = ["", "007", "7", "1.10", "x" * 600, *(a + b for a in "aBé_Z" for b in "cD'%😀")]
        key = 'TEXT COLLATE "und-x-icu"' if postgres else "TEXT COLLATE NOCASE"
    shop.fill(ids, key)
    shop.sync()
    shop.drain()
    shop.sql("DELETE FROM reviews WHERE id = :id", {"id": ids.pop()})
    assert shop.sync() == {"read": 29, "unchanged": 29, "deleted": 1}
    shop.drain()
    shop.audit()
    assert set(stored(shop.db)) == {id for id in ids if 0 < len(id) < 600}


def test_names_are_quoted(shop):
    shop.sql('CREATE TABLE "My ""shop""; --%s" ("order" INTEGER, "Text; DROP %" TEXT)')
    shop.sql('INSERT INTO "My ""shop""; --%s" VALUES (:id, \'good one\')', [{"id": id} for id in range(20)])
    odd = replace(shop, table='My "shop"; --%s')
    assert odd.sync("--id-column", "order", "--text-column", "Text; DROP %")["new"] == 20


def test_a_view_and_a_schema(shop):
    shop.fill(range(20))
    shop.sql("CREATE VIEW recent AS SELECT id AS review_id, body FROM reviews WHERE id >= 5")
    assert replace(shop, table="recent").sync()["new"] == 15
    shop.sync()
    shop.drain()
    replace(shop, table="main.reviews" if shop.engine.name == "sqlite" else "public.reviews").audit()


def test_mistakes_are_named(shop):
    shop.sql("CREATE TABLE reviews (id INTEGER, body TEXT)")
    shop.sql("INSERT INTO reviews VALUES (1, 'good one'), (1, 'bad one')")
    assert "'id' repeats" in shop.run("sync", exits=1).stderr
    assert "--table" in replace(shop, table="Reviews").run("sync", exits=1).stderr
    assert "it has reviews" in replace(shop, table="x").run("sync", exits=1).stderr
    absent = replace(shop, source=shop.source + "x").run("audit", exits=1).stderr
    assert "--source" in absent
    assert str(sa.make_url(shop.source).password) not in absent
    assert "option 'timeout'" in replace(shop, source=shop.source + "?timeout=x").run("sync", exits=1).stderr
    assert "needs a driver" in replace(shop, source="nosuchsql://shop/x").run("sync", exits=1).stderr


def test_commands_that_only_read_leave_no_database_and_no_table(shop, tmp_path):
    shop.fill(range(3))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for db, told in [("mistyped.db", "no database at"), (shop.source, "none of sentiq's tables")]:
        wrong = replace(shop, db=db)
        wrong.audit(missing=3)
        assert wrong.sync("--dry-run") == {"read": 3, "new": 3}
        assert told in wrong.run("audit", exits=1).stderr
        assert told in shop.worker("export", "--db", db, exits=1).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert sa.inspect(shop.engine).get_table_names() == ["reviews"]


def test_what_would_puzzle_is_explained(shop):
    shop.fill(range(3))
    shop.sync("--dataset", "shop")
    places = "--source", shop.source, "--table", "reviews", "--db", shop.db, "--redis", shop.redis_url
    assert "Queued 0; 3 were in the queue already." in shop.worker("sync", *places, "--dataset", "shop").stdout
    shop.drain()
    assert "--dataset takes shop." in shop.run("audit", exits=1).stderr


@pytest.mark.parametrize("amount", ["inf", "nan"])
@pytest.mark.parametrize(("command", "option"), [("sync", "--every"), ("audit", "--rate"), ("run", "--hang-seconds")])
def test_an_amount_is_finite(command, option, amount):
    with pytest.raises(click.BadParameter, match=f"{amount} is not"):
        main.commands[command].make_context(command, [option, amount])


def test_the_source_cannot_be_written(shop):
    shop.fill([1])
    with SourceTable(shop.source, "reviews") as source, pytest.raises(Exception, match=r"read.?only"):  # noqa: SIM117
        with reading(source.engine) as connection:
            connection.execute(sa.text("DELETE FROM reviews"))


def test_a_table_that_lost_most_rows_stops_it(shop):
    shop.fill(range(20))
    shop.sync()
    with Client(shop.redis) as client:
        client.enqueue([{"id": "other", "text": "good one"}], dataset="another source")
    shop.drain()
    shop.sql("DELETE FROM reviews WHERE id > 2")
    assert "17 of the 20" in shop.run("sync", exits=1).stderr
    assert not shop.drain()
    assert shop.sync("--allow-mass-delete")["deleted"] == 17
    shop.drain()
    assert set(stored(shop.db)) == {"0", "1", "2", "other"}


def test_it_resumes_without_queueing_anything_twice(shop, monkeypatch):
    shop.fill(range(30))
    enqueue, pages = Client.enqueue, itertools.count()

    def interrupted(client, records, **options):
        if next(pages) == 2:
            raise KeyboardInterrupt
        return enqueue(client, records, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "enqueue", interrupted)
        shop.run("sync", exits=1)
    assert shop.sync() == {"read": 30, "new": 30, "enqueued": 14}
    assert shop.drain() == {"labelled": 30}


def test_an_edit_that_is_undone_while_it_waits(shop):
    shop.fill([1])
    for body in ("good one", "bad one", "good one"):
        shop.sql("UPDATE reviews SET body = :body", {"body": body})
        shop.sync()
    shop.drain()
    shop.audit()


def test_a_wiped_redis_costs_nothing(shop):
    shop.fill(range(20))
    shop.sync()
    shop.redis.flushall()
    shop.audit(missing=20)
    shop.sql("UPDATE reviews SET body = 'NAN' WHERE id = 19")
    shop.sync()
    shop.drain(Fallback(Keywords(), Keywords("spare", sturdy=True)))
    shop.redis.flushall()  # and with it the jobs that await repair
    assert shop.sync()["edited"] >= 1
    shop.drain(Keywords(sturdy=True))
    shop.audit()


def test_rescore_replaces_other_models_labels_in_place(shop):
    shop.fill(range(10))
    shop.sync()
    shop.drain(Keywords("old"))
    shop.sql("INSERT INTO reviews VALUES (10, 'bad one', 1)")
    with shop.working(Keywords("new")):
        assert shop.sync("--wait") == {"read": 11, "new": 1, "unchanged": 10, "enqueued": 1}
        with shop.working(Keywords("old")):
            assert "Finish the restart" in shop.run("sync", "--rescore", exits=1).stderr
        assert shop.sync("--rescore", "--wait") == {"read": 11, "rescored": 10, "unchanged": 1, "enqueued": 10}
    assert shop.sync("--rescore")["rescored"] == 11  # no worker names a model
    assert stored(shop.db, "SELECT model, count(*) FROM labels GROUP BY model") == {"new": 11}


def test_the_workers_database_must_be_the_same(shop):
    shop.fill([1])
    with shop.working():
        assert "Pass that as --db" in replace(shop, db="elsewhere.db").run("sync", exits=1).stderr


def test_every_repeats_and_outlasts_an_outage(shop, monkeypatch, caplog):
    shop.fill([1])
    once, faults = Sync.once, iter([None, SourceDown("It is away."), None, KeyboardInterrupt()])

    def unsteady(sync):
        if fault := next(faults):
            raise fault
        return once(sync)

    monkeypatch.setattr(Sync, "once", unsteady)
    result = shop.run("sync", "--every", 0.01, exits=1)
    assert [json.loads(line)["enqueued"] for line in result.stdout.splitlines()] == [1, 0]
    assert "It is away." in caplog.text


def test_the_rate_is_kept(shop, monkeypatch):
    shop.fill(range(21))
    pauses = []
    monkeypatch.setattr("sentiq_db.sources.table.time", type("Clock", (), {"monotonic": float, "sleep": pauses.append}))
    assert shop.sync("--rate", 20, "--dry-run")["read"] == 21
    assert pauses == [0.25] * 4


@pytest.mark.parametrize("source", ["mysql://me:a@hunter2@127.0.0.1/shop", "me:hunter2@127.0.0.1/shop"])
def test_a_mistyped_source_is_explained_without_its_password(worker, source):
    told = worker("audit", "--source", source, "--table", "reviews", exits=1).output
    assert "URL cannot be read" in told
    assert "hunter2" not in told
