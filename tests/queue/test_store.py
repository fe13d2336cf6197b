import json
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sentiq_db.errors import DataError
from sentiq_db.records import text_hash
from sentiq_db.store import Changes, LabelStore, schema
from tests.queue.scorers import Keywords


def changes(ids, revision, dataset="shop", **others):
    row = {"revision": revision, "numbered": 1, "enqueued_us": revision, "label": "positive", "confidence": 0.5}
    row |= {"decided": 0, "probabilities": "{}", "truncated": 0, "stage": "main", "text_hash": "0"}
    return Changes(dataset, "m", False, {"review_id": ids} | {name: [row[name]] * len(ids) for name in row}, **others)


def pages(store, dataset="shop"):
    query = sa.select(schema.labels.c.review_id).where(schema.labels.c.dataset == dataset)
    return [[id for (id,) in page] for page in store.pages(query)]


def test_the_migrations_equal_the_schema(db_url):
    with LabelStore(db_url) as store, store.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.VERSION
        assert compare_metadata(context, schema.metadata) == []


def test_several_processes_on_an_empty_database_migrate_once(db_url):
    script = "import sys, alembic.command, sentiq_db.store as s; print(flush=True); input(); s.LabelStore(sys.argv[1])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script, db_url], **pipes) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    with ThreadPoolExecutor(4) as pool:
        pool.map(lambda process: process.communicate(b"\n"), processes)
    assert [process.returncode for process in processes] == [0] * 4
    with LabelStore(db_url) as store, store.connect() as connection:
        assert len(connection.execute(sa.select(schema.identity)).all()) == 1


def test_writers_of_the_same_keys_in_opposite_orders_do_not_deadlock(db_url):
    ids = [str(id) for id in range(300)]

    def write(parity):
        for revision in range(1 + parity, 25, 2):
            batch = [changes(ids[:: 1 - 2 * parity], revision, name) for name in "ab"[:: 1 - 2 * parity]]
            if revision < 20:
                batch[0].deletes.update(range(0, 300, 7))
                batch[1].rejects.update(dict.fromkeys(range(0, 300, 5), ("no_text", "")))
            store.write(batch)

    with LabelStore(db_url) as store, ThreadPoolExecutor(2) as pool:
        list(pool.map(write, (0, 1)))
        with store.connect() as connection:
            assert connection.scalars(sa.select(schema.labels.c.revision)).all() == [24] * 600
            assert connection.execute(sa.select(schema.rejects)).all() == []


def test_a_known_review_in_a_large_batch_of_new_ones_is_still_compared(db_url):
    with LabelStore(db_url) as store:
        for first in (0, 300):
            store.write([changes([str(id) for id in range(first, first + 300)], 5)])
        (written,) = store.write([changes([str(id) for id in range(599, 899)], 4)])
        with store.connect() as connection:
            revisions = dict(connection.execute(sa.select(schema.labels.c["review_id", "revision"])).all())
    assert written.unlabelled == [0]
    assert revisions == {str(id): 5 if id < 600 else 4 for id in range(899)}


def test_a_delete_and_a_first_insert_at_the_same_moment_leave_no_label(postgres_url):
    with LabelStore(postgres_url) as store, ThreadPoolExecutor(2) as pool:
        for turn in range(30):
            ids = [f"{turn}-{id}" for id in range(250)]
            list(pool.map(store.write, ([changes(ids, 1)], [changes(ids[::-1], 2, deletes=set(range(250)))])))
        assert pages(store) == []


def test_a_row_has_every_column(either):
    either.send(a="good " * 101, b="meh")
    either.drain(Keywords(cascade=True))
    with either.store.connect() as connection:
        first, second = connection.execute(sa.select(schema.labels).order_by("review_id")).mappings()
    assert abs(first["scored_at"] - datetime.now(UTC)) < timedelta(minutes=5)
    assert {name: value for name, value in first.items() if name != "scored_at"} == {
        **{"dataset": "shop", "review_id": "a", "label": "positive", "confidence": 0.95, "decided": True},
        **{
            "probabilities": {"negative": 0.05, "positive": 0.95},
            "truncated": True,
            "text_hash": text_hash("good " * 101),
        },
        **{"model": "keywords-1", "stage": "cheap", "degraded": False, "numbered": False, "first_us": None},
        "topics": None,
        **dict.fromkeys(["revision", "enqueued_us"], int(either.redis.get("sentiq:clock"))),
    }
    assert (second["label"], second["decided"], second["stage"]) == ("negative", False, "dear")


def test_ids_datasets_and_labels_stay_text(either):
    rng, marks = random.Random(0), "'\"\\{},%s?:;\n\t \u2028é😀NUL01.-"
    ids = {"007", "1.10", "NULL", "😀" * 512, *("".join(rng.choices(marks, k=rng.randint(1, 9))) for _ in range(300))}
    ids.add("".join(chr(rng.randrange(0x10000, 0x20000)) for _ in range(512)))
    dataset, labels = (
        "'; --%s" + "".join(chr(rng.randrange(0x10000, 0x20000)) for _ in range(121)),
        ("a'\"\\\n", "%s😀"),
    )
    # PostgreSQL takes these by insert, by COPY, and by update after a failed COPY.
    for name in ("first", dataset, dataset):
        either.client.enqueue([{"id": id, "text": "good"} for id in ids], dataset=name)
        assert either.drain(Keywords(labels=labels)) == {"labelled": len(ids)}
        assert pages(either.store, name) == [sorted(ids)]
        ((label, probabilities),) = either.query("SELECT DISTINCT label, CAST(probabilities AS TEXT) FROM labels")
        assert (label, set(json.loads(probabilities))) == (labels[1], set(labels))
    either.client.delete(ids, dataset=dataset)
    either.drain()
    assert pages(either.store, dataset) == []


def test_stored_rows_come_in_pages(either):
    either.store.write([changes([f"{id:05}" for id in range(10_002)], 1, rejects={3: ("no_text", "")})])
    first, second = pages(either.store)
    assert (len(first), second) == (10_000, ["10001"])


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE labels (mine TEXT)", "sentiq did not make"),
        ("CREATE TABLE sentiq_version AS SELECT '9999' AS version_num", "Upgrade sentiq"),
    ],
)
def test_tables_that_are_not_ours_to_change_are_refused(tmp_path, sql, message):
    with closing(sqlite3.connect(tmp_path / "x.db")) as db:
        db.execute(sql)
    with pytest.raises(DataError, match=message):
        LabelStore(tmp_path / "x.db")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://me:hunter2@127.0.0.1/x", "SQLite or PostgreSQL"),
        ("postgresql://me:hunter2@127.0.0.1:port/x", "cannot be read"),
        ("postgresql://me:a@hunter2@127.0.0.1/x", "cannot be read"),
        ("postgresql:/me:hunter2@127.0.0.1/x", "cannot be read"),
        ("me:hunter2@127.0.0.1/x", "cannot be read"),
        ("postgresql:me:hunter2@127.0.0.1/x", "cannot be read"),
        ("host=127.0.0.1 password=hunter2", "cannot be read"),
        ("sqlite://", "in-memory"),
        ("sqlite:///{folder}/missing/x.db", "folder that exists"),
        ("{folder}/notes.txt", "not a database"),
        ("postgresql://sentiq:hunter2@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://sentiq@127.0.0.1:{port}/postgres?password=hunter2", "authentication failed"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, message, tmp_path, postgres_server):
    (tmp_path / "notes.txt").write_text("not a database, " * 100)
    with pytest.raises(DataError, match=message) as error:
        LabelStore(url.format(folder=tmp_path, port=postgres_server.port))
    assert "hunter2" not in str(error.value)


def test_nothing_is_written_to_an_sqlite_file_that_was_removed(tmp_path):
    with LabelStore(tmp_path / "x.db") as store:
        (tmp_path / "x.db").unlink()
        with pytest.raises(DataError, match="was removed"):
            store.write([changes(["1"], 1)])
