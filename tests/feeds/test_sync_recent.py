"""`worker sync --updated-column`."""

import json
import random
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from sentiq_db.sources.timestamps import Timestamp, read_timestamp
from sentiq_worker.feeds.sync.cursor import Cursor
from tests.feeds.stored import stored

DAY = 86400
from_sqlite = pytest.mark.parametrize("shop", ["from-sqlite"], indirect=True)


def at(seconds, hours=0):
    return datetime.fromtimestamp(seconds, timezone(timedelta(hours=hours)))


def naive(seconds, hours=0):
    return str(at(seconds, hours).replace(tzinfo=None))


FORMS = {  # the column's type, and how a time is written to it
    "with a zone": ("TIMESTAMPTZ", lambda seconds: str(at(seconds, 2))),
    "in UTC": ("TIMESTAMP", naive),
    "west of UTC": ("TIMESTAMP", lambda seconds: naive(seconds, -8)),
    "east of UTC": ("TIMESTAMP", lambda seconds: naive(seconds, 9)),
    "text": ("TEXT", lambda seconds: at(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")),
    "seconds": ("BIGINT", int),
    "fractions": ("DOUBLE PRECISION", float),
    "milliseconds": ("BIGINT", lambda seconds: int(seconds * 1e3)),
    "nanoseconds": ("BIGINT", lambda seconds: int(seconds * 1e9)),
}


class Table:
    def __init__(self, shop, form="in UTC", key="INTEGER"):
        self.shop, (kind, self.write) = shop, FORMS[form]
        shop.sql(f"CREATE TABLE reviews (id {key} PRIMARY KEY, body TEXT, changed {kind})")
        shop.sql("CREATE INDEX by_time ON reviews (changed)")

    def put(self, ages, body="good one"):
        """Each id with its age in seconds, or with None, or with a text to store."""
        now = time.time()
        times = {id: self.write(now - age) if isinstance(age, int) else age for id, age in ages.items()}
        self.shop.sql(
            "INSERT INTO reviews VALUES (:id, :body, :changed) "
            "ON CONFLICT (id) DO UPDATE SET body = excluded.body, changed = excluded.changed",
            [{"id": id, "body": body, "changed": changed} for id, changed in times.items()],
        )

    def run(self, *options, exits=0):
        return self.shop.run("sync", "--updated-column", "changed", *options, exits=exits)

    def sync(self, *options):
        counts = json.loads(self.run(*options).stdout)
        self.shop.drain()
        return {name: count for name, count in counts.items() if count and name not in ("seconds", "enqueued")}


def old(ids):
    return {id: (2 + at) * DAY for at, id in enumerate(ids)}


@pytest.fixture
def later(monkeypatch):
    """Moves the clock that the cursor sees."""

    def move(seconds):
        clock = {"time": lambda: time.time() + seconds, "monotonic": time.monotonic}
        monkeypatch.setattr("sentiq_worker.feeds.sync.passes.time", type("Clock", (), clock))

    return move


@pytest.mark.parametrize("form", FORMS)
def test_a_recent_pass_finds_edits_and_late_commits_and_a_full_one_deletes(shop, form):
    table = Table(shop, form)
    table.put(old(range(20)) | {20: 0})
    assert table.sync() == {"read": 21, "new": 21, "full": True}
    table.put({5: 0, 30: 200}, "bad now")  # the second is behind the newest time that sync has seen
    shop.sql("DELETE FROM reviews WHERE id = 7")
    counts = table.sync()
    assert counts.pop("read") - counts.pop("unchanged") == 2 and counts == {"new": 1, "edited": 1}
    assert table.sync()["read"] == (4 if form == "east of UTC" else 3)
    assert table.sync("--full-every", 0.001) == {"read": 21, "unchanged": 21, "deleted": 1, "full": True}
    shop.audit()


@pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)
def test_a_transaction_that_commits_after_a_later_one_was_synced(shop):
    table = Table(shop, "with a zone", key="UUID")
    insert = "INSERT INTO reviews VALUES (gen_random_uuid(), 'good one', now())"
    shop.sql(insert)
    table.sync()
    with shop.engine.begin() as slow:
        slow.exec_driver_sql(insert)
        shop.sql(insert)
        assert table.sync() == {"read": 2, "new": 1, "unchanged": 1}
    assert table.sync() == {"read": 3, "new": 1, "unchanged": 2}


def test_odd_values_hide_no_change(shop):
    table = Table(shop)
    table.put(old(range(9)) | {10: "9999-12-31 23:59:59", 11: "infinity", 12: -3600})
    table.sync()
    table.put({3: 0}, "bad now")
    assert table.sync() == {"read": 5, "edited": 1, "unchanged": 4}


@from_sqlite
def test_sqlite_times_with_a_space_and_with_a_t_in_one_column(shop):
    table = Table(shop)
    table.put({1: "2020-05-05T12:00:00", 2: "2020-05-05 09:00:00", 3: "2020-05-05T09:00:00"})
    table.sync()
    table.put({4: "2020-05-05 12:01:00", 5: "2020-05-05 11:59:00"})
    assert table.sync() == {"read": 3, "new": 2, "unchanged": 1}


def test_rows_without_a_time(shop, monkeypatch):
    monkeypatch.setattr("sentiq_db.sources.updated.FEW_ROWS", 4)
    table = Table(shop)
    table.put({1: None})
    table.sync()
    assert table.sync()["full"]  # no time to start from
    table.put(old(range(10, 20)))
    table.sync()
    table.put({1: None}, "bad now")
    assert table.sync() == {"read": 2, "edited": 1, "unchanged": 1}
    table.put(dict.fromkeys(range(2, 8)) | {20: None})
    assert "is NULL in over 4 rows" in table.run().stderr
    shop.drain()
    assert "20" in stored(shop.db)
    assert table.sync("--full-every", 0.001)["new"] == 6


def test_a_large_load_with_one_time_is_read_again_only_until_late_commits_are_due(shop, monkeypatch, later):
    monkeypatch.setattr("sentiq_db.sources.updated.FEW_ROWS", 4)
    monkeypatch.setattr("sentiq_db.sources.updated.MAX_KEYS", 25)
    table, rarely = Table(shop), ("--full-every", DAY)
    table.put(dict.fromkeys(range(20), DAY))
    table.sync()
    assert table.sync()["read"] == 4  # it was old when sync first saw it
    table.put(dict.fromkeys(range(20, 50), 0))
    assert table.sync()["new"] == 30
    assert table.sync()["read"] == 30
    later(301)
    table.put({50: 100})
    assert table.sync(*rarely) == {"read": 31, "new": 1, "unchanged": 30}
    assert table.sync(*rarely)["read"] == 4


@from_sqlite
def test_whatever_could_hide_a_change_brings_a_full_pass(shop, later):
    table = Table(shop)
    table.put(old(range(9)))
    shop.sql("ALTER TABLE reviews ADD COLUMN title TEXT")
    table.run()
    shop.redis.flushall()
    assert table.sync() == {"read": 9, "new": 9, "full": True}
    shop.redis.delete("sentiq:sentiq:checkpoints")  # as if Redis had lost the jobs, but not the cursor
    assert table.sync()["full"]
    assert "full" not in table.sync()
    assert table.sync("--allow-mass-delete")["full"]
    assert table.sync("--dry-run")["full"]
    assert table.sync("--text-column", "title+body")["full"]
    with shop.working():
        assert table.sync("--rescore")["full"]
        assert "full" not in table.sync("--rescore")
    assert table.sync()["full"]
    shop.sql("DELETE FROM reviews WHERE id = 0")  # the newest time goes back, as after a restore
    later(30)
    assert table.sync()["deleted"] == 1
    later(3700)
    assert table.sync()["full"]
    assert replace(shop, db="other.db").sync("--updated-column", "changed")["new"] == 8


@from_sqlite
def test_the_guard_stays_tripped_between_full_passes_and_new_rows_go_on(shop, monkeypatch):
    monkeypatch.setattr("sentiq_worker.feeds.sync.cursor.RETRY_PAUSE_FACTOR", 1e9)
    table = Table(shop)
    table.put(old(range(20)))
    table.sync()
    shop.sql("DELETE FROM reviews WHERE id > 2")
    assert "17 of the 20" in table.run("--full-every", 0.001, exits=1).stderr
    table.put({30: 0})
    assert "17 of the 20" in table.run(exits=1).stderr
    assert shop.drain() == {"labelled": 1}
    assert table.sync("--allow-mass-delete")["deleted"] == 17
    assert table.sync() == {"read": 1, "unchanged": 1}


def test_mistakes_and_a_missing_index_are_named(shop):
    shop.sql("CREATE TABLE reviews (id INTEGER PRIMARY KEY, body TEXT, day DATE, changed TIMESTAMP)")
    shop.sql("INSERT INTO reviews VALUES (1, 'good one', '2020-01-02', '2020-01-02 03:04:05')")
    assert "no column 'x' for --updated-column" in shop.run("sync", "--updated-column", "x", exits=1).stderr
    for column in ("body", "day"):
        told = shop.run("sync", "--updated-column", column, exits=1).stderr
        assert "does not hold a date and a time" in told and "good one" not in told
    assert "only with --updated-column" in shop.run("sync", "--overlap", 5, exits=2).stderr
    shop.sql("CREATE VIEW shown AS SELECT * FROM reviews")
    assert "index" not in replace(shop, table="shown").run("sync", "--updated-column", "changed").stderr
    shop.sql("CREATE INDEX lower_case ON reviews (lower(body))")
    shop.sql(shop.run("sync", "--updated-column", "changed").stderr.partition("To add one, run: ")[2])
    assert "index" not in shop.run("sync", "--updated-column", "changed").stderr


def test_no_commit_within_the_overlap_is_ever_missed():
    """Transactions of random length against passes at random times, with the cursor's own rule for the window."""
    for seed in range(200):
        rng, overlap, cursor, found = random.Random(seed), 10, Cursor(scope=""), set()
        rows = [(start, start + rng.uniform(0, overlap)) for start in (rng.uniform(0, 200) for _ in range(20))]
        for now in [*sorted(rng.uniform(0, 220) for _ in range(rng.choice([5, 100]))), 220]:
            visible = [stamp for stamp, committed in rows if committed <= now]
            after = cursor.newest.seconds - (0 if cursor.settled else overlap) if cursor.newest else -1
            found.update(stamp for stamp in visible if stamp > after)
            cursor.advance(Timestamp(max(visible), max(visible)) if visible else None, now, overlap)
        assert len(found) == len(rows), seed


@pytest.mark.parametrize(("took", "pause"), [(0.1, 60), (10, 500), (200, 3600)])
def test_the_pause_between_full_passes(took, pause):
    cursor = Cursor(scope="", full_ended=1000, full_seconds=took)
    assert [cursor.full_pass_is_due(1000 + after, None) for after in (-1, pause - 1, pause)] == [True, False, True]


def test_a_time_without_a_zone_may_be_local(monkeypatch):
    monkeypatch.setattr(time, "localtime", lambda: type("Tokyo", (), {"tm_gmtoff": 9 * 3600}))
    assert read_timestamp("2020-01-01 09:00:00").seconds == datetime(2020, 1, 1, tzinfo=UTC).timestamp()
