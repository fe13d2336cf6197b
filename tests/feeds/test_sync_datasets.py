"""Which dataset a table gets, how it is read, and whether its ids can be joined."""

import json
import re
import sqlite3
import uuid
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest
import sqlalchemy as sa

from sentiq_db.files.reader import dataset_name
from sentiq_db.sources import SourceDown
from sentiq_worker import Client
from sentiq_worker.feeds.sync.passes import Sync
from tests.feeds.stored import stored

from_postgres = pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)
from_sqlite = pytest.mark.parametrize("shop", ["from-sqlite"], indirect=True)


def datasets(shop):
    shop.drain()
    return stored(shop.db, "SELECT dataset, min(label) || ' ' || count(*) FROM labels GROUP BY dataset")


def create_table(url, body, rows):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE reviews (id integer PRIMARY KEY, body text)")
        connection.execute(f"INSERT INTO reviews SELECT generate_series(1, {rows}), '{body}'")


def with_own_schema(shop, body, rows):
    """The shop as a new user sees it, whose `reviews` is in the schema of that user's name."""
    name = f"user_{uuid.uuid4().hex[:8]}"
    shop.sql(f"CREATE USER {name} PASSWORD 'x'; CREATE SCHEMA AUTHORIZATION {name}")
    url = re.sub("//.*@", f"//{name}:x@", shop.source)
    create_table(url, body, rows)
    return replace(shop, source=url)


def label_as_0_1_0_did(shop, body, rows, options=None):
    """Under the name that that release took from the URL, and with no record of the source."""
    url = sa.make_url(shop.source)
    name = dataset_name("reviews", f"postgresql localhost {url.port} {url.database} {options} None reviews")
    Client(shop.redis).enqueue([{"id": id + 1, "text": body} for id in range(rows)], dataset=name)
    shop.drain()
    return name


@from_postgres
def test_two_users_tables_and_two_databases_each_get_a_dataset(shop, postgres_server):
    create_table(shop.source, "good one", 1)
    other = postgres_server.create_database()
    create_table(other, "bad one", 2)
    by_option = [replace(shop, source="{}/?dbname={}".format(*url.rsplit("/", 1))) for url in (shop.source, other)]
    for each in [*by_option, with_own_schema(shop, "good one", 3), with_own_schema(shop, "bad one", 4)]:
        each.sync()
        shop.drain()
    assert sorted(datasets(shop).values()) == ["negative 2", "negative 4", "positive 1", "positive 3"]


@from_postgres
def test_the_login_the_driver_and_unrelated_options_do_not_change_the_dataset(shop):
    create_table(shop.source, "good one", 3)
    name = label_as_0_1_0_did(shop, "good one", 3)
    server, _, database = shop.source.rpartition("/")
    for url in (
        f"{shop.source}?options=-cstatement_timeout%3D9s",
        shop.source.replace("postgresql:", "postgres:").replace("127.0.0.1", "localhost"),
        f"{server}/postgres?dbname={database}",
    ):
        assert replace(shop, source=url).sync() == {"read": 3, "unchanged": 3}
    assert list(datasets(shop)) == [name]


@from_postgres
def test_a_dataset_that_was_named_after_an_option_keeps_its_name(shop):
    create_table(shop.source, "good one", 3)
    name = label_as_0_1_0_did(shop, "good one", 3, "-cstatement_timeout=9s")
    for url in (f"{shop.source}?options=-cstatement_timeout%3D9s", shop.source):
        assert replace(shop, source=url).sync() == {"read": 3, "unchanged": 3}
    assert list(datasets(shop)) == [name]


@from_postgres
def test_an_old_dataset_that_several_tables_fit_stays_with_the_one_that_it_came_from(shop):
    alice, bob = with_own_schema(shop, "good one", 3), with_own_schema(shop, "bad one", 2)
    name = label_as_0_1_0_did(shop, "good one", 3)
    create_table(shop.source, "bad too", 1)
    for each in (bob, alice, shop, bob, alice, shop):
        each.sync()
        shop.drain()
    found = datasets(shop)
    assert (found.pop(name), sorted(found.values())) == ("positive 3", ["negative 1", "negative 2"])


def test_a_named_dataset_follows_a_table_that_moved_and_refuses_another(shop):
    shop.fill(range(3))
    shop.sync("--dataset", "shop")
    shop.drain()
    shop.sql("CREATE TABLE moved AS SELECT * FROM reviews")
    assert replace(shop, table="moved").sync("--dataset", "shop") == {"read": 3, "unchanged": 3}
    shop.sql("CREATE TABLE other AS SELECT id, 'bad one' AS body FROM reviews")
    other = replace(shop, table="other")
    assert "`worker reassign shop --to table`" in other.run("sync", "--dataset", "shop", exits=1).stderr
    assert not shop.drain()
    shop.worker("reassign", "shop", "--to", "table", "--db", shop.db)
    assert other.sync("--dataset", "shop")["edited"] == 3


def test_a_dataset_remembers_its_columns(shop):
    shop.sql("CREATE TABLE reviews (id INTEGER PRIMARY KEY, code TEXT, title TEXT, body TEXT)")
    shop.sql("INSERT INTO reviews VALUES (1, 'a', 'good', 'it came on time')")
    shop.sync("--text-column", "title+body", "--id-column", "code")
    shop.drain()
    shop.audit()
    assert shop.sync() == {"read": 1, "unchanged": 1}
    assert "'title+body'" in shop.run("audit", "--text-column", "body", exits=1).stderr.splitlines()[-1]
    assert shop.sync("--text-column", "body")["edited"] == 1
    shop.drain()
    shop.audit()


@from_sqlite
@pytest.mark.parametrize("how", ["rename", "symbolic link", "symbolic link, after a failure"])
def test_every_reads_an_sqlite_file_that_was_replaced(shop, tmp_path, monkeypatch, how):
    for name, rows in (("old.db", 1), ("new.db", 2)):
        with closing(sqlite3.connect(name)) as db, db:
            db.execute("CREATE TABLE reviews (id INTEGER PRIMARY KEY, body TEXT)")
            db.executemany("INSERT INTO reviews VALUES (?, 'good one')", zip(range(rows)))
    for name in ("old", "new"):
        (tmp_path / f"{name}.link").symlink_to(f"{name}.db")
    suffix, once, passes = ".db" if how == "rename" else ".link", Sync.once, iter(range(2 + ("failure" in how)))

    def replace_after_the_first_pass(sync):
        if (number := next(passes, None)) is None:
            raise KeyboardInterrupt
        if number == 1:
            (tmp_path / f"new{suffix}").rename(f"old{suffix}")
            if "failure" in how:
                raise SourceDown("It is away.")
        return once(sync)

    monkeypatch.setattr(Sync, "once", replace_after_the_first_pass)
    result = replace(shop, source=f"old{suffix}").run("sync", "--every", 0.01, exits=1)
    assert [(each["read"], each["enqueued"]) for each in map(json.loads, result.stdout.splitlines())] == [
        (1, 1),
        (2, 1),
    ]


KEYS = {
    "char(8)": "n::text",
    "float8": "n * 1e14",
    "numeric": "n * 0.0000001",
    "bytea": "int4send(n)",
    "timestamp": "timestamp '2024-01-01' + n * interval '0.5 s'",
    "inet": "inet '10.0.0.0' + n",
}


@from_postgres
@pytest.mark.parametrize("key", KEYS)
def test_the_documented_join_finds_every_row(shop, key):
    shop = replace(shop, db=shop.source)
    shop.sql(f"CREATE TABLE reviews (id {key} PRIMARY KEY, body text)")
    shop.sql(f"INSERT INTO reviews SELECT {KEYS[key]}, 'good one' FROM generate_series(1, 20) n")
    shop.sync()
    shop.drain()
    join = "SELECT l.review_id, l.label FROM reviews r JOIN labels l ON l.review_id = CAST(r.id AS TEXT)"
    assert len(stored(shop.db, join)) == 20
    shop.audit()


def test_a_key_that_no_join_could_find_is_refused(shop):
    key, value = ("BLOB", "x'00ff'") if shop.engine.name == "sqlite" else ("timestamptz", "now()")
    shop.sql(f"CREATE TABLE reviews (id {key} PRIMARY KEY, body TEXT)")
    shop.sql(f"INSERT INTO reviews VALUES ({value}, 'good one')")
    assert "sync a view whose key is" in shop.run("sync", exits=1).stderr
    assert not shop.drain()
