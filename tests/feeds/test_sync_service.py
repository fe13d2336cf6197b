"""`worker sync --every` as a process that is watched, and the lanes that sync uses."""

import json
import re

import pytest

from sentiq_db.errors import DataError
from sentiq_db.sources import SourceTable
from sentiq_worker.feeds.sync.health import SyncHealth
from sentiq_worker.queue.syncs import SyncState
from tests.feeds.stored import stored
from tests.queue.rig import Rig
from tests.servers import wait_for

from_sqlite = pytest.mark.parametrize("shop", ["from-sqlite"], indirect=True)


@pytest.fixture
def start(shop, tmp_path):
    with Rig(shop.redis, shop.db, tmp_path, shop.redis_url) as rig:
        place = "--source", shop.source, "--table", "reviews"
        yield lambda *options: rig.start(*place, "--every", 0.05, *options, command="sync")


def status(shop, *options):
    return shop.worker("status", "--redis", shop.redis_url, *options).stdout


def await_problem(shop, sync, words):
    wait_for(lambda: words in sync.get("/readyz")[1] and words in status(shop), every=0.05)
    assert (sync.get("/readyz")[0], sync.get("/healthz")[0], sync.metric("sync_failing")) == (503, 200, 1)
    assert "FAILING" in status(shop)


def test_it_outlives_a_table_that_is_missing_empty_or_changed_and_says_so(shop, start):
    shop.fill(range(20))
    sync = start("--log-format", "json").ready()
    first_success = wait_for(lambda: sync.metric("sync_last_success_timestamp_seconds"))
    shop.drain()
    shop.sql("CREATE TABLE spare AS SELECT * FROM reviews")
    for breaks, told, mends in [
        ("ALTER TABLE reviews RENAME TO away", "There is no table", "ALTER TABLE away RENAME TO reviews"),
        ("ALTER TABLE reviews RENAME body TO text", "has no column 'body'", "ALTER TABLE reviews RENAME text TO body"),
        ("DELETE FROM reviews", "20 of the 20 reviews", "INSERT INTO reviews SELECT * FROM spare"),
    ]:
        shop.sql(breaks)
        await_problem(shop, sync, told)
        shop.sql(mends)
        sync.ready()
        assert not shop.drain()
    shop.sql("ALTER TABLE reviews DROP COLUMN stars")  # sync can do without it
    shop.sql("UPDATE reviews SET id = 99 WHERE id = 1")
    wait_for(lambda: sync.metric("sync_rows_changed_total", change="delete"))
    read = sync.metric("sync_rows_read_total")
    wait_for(lambda: sync.metric("sync_rows_read_total") >= read + 40)
    assert [sync.metric("sync_rows_changed_total", change=change) for change in ("score", "delete")] == [21, 1]
    assert sync.metric("sync_last_success_timestamp_seconds") > first_success
    assert sync.stop() == 0
    lines = [json.loads(line) for line in sync.log.splitlines()]
    assert {line["level"] for line in lines} == {"info", "error"}
    assert "Sync works again." in [line["message"] for line in lines] and "good one" not in sync.log


@from_sqlite
def test_it_finds_the_ratings_of_a_table_that_was_empty_at_the_start(shop, start):
    shop.fill([1])
    shop.sql("DELETE FROM reviews")
    sync = start()
    wait_for(lambda: "Read 0 rows" in sync.log)
    assert "rating from" not in sync.log
    shop.sql("INSERT INTO reviews VALUES (1, 'good one', 5)")
    wait_for(lambda: "rating from 'stars'" in sync.log)


@from_sqlite
def test_a_restart_waits_for_a_known_table_and_a_stopped_sync_shows_until_it_is_retired(shop, start):
    def retire(exits):
        return shop.worker("retire", dataset, "--redis", shop.redis_url, exits=exits).output

    shop.fill(range(3))
    sync = start()
    (dataset,) = wait_for(lambda: re.findall(r"(\S+)  running  last success 0:00", status(shop)), every=0.05)
    assert "Stop it first" in retire(exits=1)
    assert sync.stop() == 0
    assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+ INFO ", sync.log.splitlines()[-2])
    assert "STOPPED" in status(shop) and f"`worker retire {dataset}`" in status(shop)

    shop.sql("ALTER TABLE reviews RENAME TO away")
    again, mistyped = start(), start("--id-column", "nothing")
    assert (mistyped.wait(60), "Error: There is no table" in mistyped.log) == (1, True)
    await_problem(shop, again, "There is no table")
    assert again.metric("sync_last_success_timestamp_seconds", dataset=dataset)
    again.stop()
    retire(exits=0)
    assert json.loads(status(shop, "--json"))["syncs"] == []
    assert "It has none." in shop.worker("retire", "other", "--redis", shop.redis_url, exits=1).output


@pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)
def test_it_waits_for_its_source_and_for_redis(shop, start, postgres_server, redis_server):
    shop.fill(range(3))
    shop.engine.dispose()
    postgres_server.stop()
    try:
        sync = start("--dataset", "shop")
        await_problem(shop, sync, "cannot be read")
    finally:
        postgres_server.start()
    wait_for(lambda: sync.metric("sync_last_success_timestamp_seconds"))
    redis_server.stop()
    wait_for(lambda: "is unavailable" in sync.get("/readyz")[1], every=0.1)
    redis_server.start()
    wait_for(lambda: shop.drain() or stored(shop.db), every=0.1)
    assert len(stored(shop.db)) == 3


def test_a_column_that_is_renamed_during_a_pass_is_not_read_as_its_name(shop):
    shop.fill(range(3))
    with SourceTable(shop.source, "reviews") as source:
        source.choose_columns(None, None)
        shop.sql("ALTER TABLE reviews RENAME body TO text")
        with pytest.raises(DataError, match="column"):
            list(source.pages())


@from_sqlite
def test_a_killed_sync_counts_as_stopped_after_its_silence(shop, monkeypatch):
    health = SyncHealth(every=1)
    health.state.dataset = "shop"
    with health.reporting(shop.redis_url, "sentiq"):
        health.report_now()
        wait_for(lambda: "running  no success yet" in status(shop))
        monkeypatch.setattr("sentiq_worker.queue.syncs.SILENCE_SECONDS", 0)
        assert "STOPPED" in status(shop)


@from_sqlite
def test_a_pass_that_is_stuck_is_a_problem(shop, monkeypatch, caplog):
    health = SyncHealth(every=1)
    health.state.dataset = "shop"
    health.on_progress()
    assert health.unready_reasons() == []
    monkeypatch.setattr("sentiq_worker.feeds.sync.health.STUCK_SECONDS", -1)
    with health.reporting(shop.redis_url, "sentiq"):
        health.on_progress()
        health.report_now()
        wait_for(lambda: "no progress" in status(shop))
        assert "no progress" in health.unready_reasons()[0] and "no progress" in caplog.text
        health.end_pass("")
        assert health.unready_reasons() == []


@pytest.mark.parametrize(
    ("clean_exit", "last_success", "ready"), [(True, 0, True), (False, 9, True), (False, 3, False)]
)
def test_a_sync_that_dies_in_every_pass_does_not_look_well(clean_exit, last_success, ready):
    health = SyncHealth(every=1)
    health.resume(SyncState(dataset="shop", started=5, last_success=last_success, clean_exit=clean_exit))
    assert (health.unready_reasons() == []) == ready


@from_sqlite
def test_a_few_changes_are_live_and_a_backfill_is_bulk(shop, monkeypatch):
    def lanes():
        shop.sync()
        jobs = [shop.redis.llen(f"rq:queue:{lane}") for lane in ("sentiq", "sentiq.bulk")]
        shop.drain()
        return jobs

    monkeypatch.setattr("sentiq_worker.feeds.sync.outbox.LIVE_CHANGES", 4)
    shop.fill(range(3))
    assert lanes() == [0, 1]
    shop.sql("UPDATE reviews SET id = 9 WHERE id = 1")
    assert lanes() == [2, 0]
    shop.sql("INSERT INTO reviews VALUES (:id, 'good one', 5)", [{"id": id} for id in range(10, 20)])
    assert lanes() == [0, 2]
