"""The backup commands of docs/operations.md."""

import os
import re
import sqlite3
from contextlib import closing

from tests.deploy.files import ROOT, tool
from tests.queue.rig import Rig
from tests.servers import postgres_binaries

PAGE = (ROOT / "docs/operations.md").read_text()


def fill(rig):
    rig.client.enqueue([{"id": id, "text": "good", "revision": 2} for id in "ab"], dataset="shop")
    rig.send(c=" ")
    rig.client.delete(["b"], dataset="shop", revision=2)
    rig.drain()


def check_restored(rig):
    rig.client.enqueue([{"id": id, "text": "bad", "revision": 1} for id in "ab"], dataset="shop")
    assert rig.drain() == {"superseded": 2}
    assert (rig.labels(), rig.rejects()) == ({"a": "positive"}, {"c": "no_text"})


def test_a_postgres_backup_restores(redis_server, postgres_server, postgres_url, tmp_path):
    dump, restore = (re.search(rf"(?m)^{name} .*", PAGE)[0] for name in ("pg_dump", "pg_restore"))
    path, empty = f"{postgres_binaries()}:{os.environ['PATH']}", postgres_server.create_database()
    with redis_server.connect() as redis, Rig(redis, postgres_url, tmp_path) as old, Rig(redis, empty, tmp_path) as new:
        fill(old)
        tool("sh", "-c", dump, cwd=tmp_path, env={"PATH": path, "LABELS": postgres_url})
        tool("sh", "-c", restore, cwd=tmp_path, env={"PATH": path, "LABELS": empty})
        check_restored(new)
    postgres_server.drop_database(empty)


def test_an_sqlite_backup_restores(redis_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, statement, copy = re.search(r"""(?m)^sqlite3 (\S+) "(.*'(.*)')\"""", PAGE).groups()
    with redis_server.connect() as redis, Rig(redis, name, tmp_path) as old, Rig(redis, copy, tmp_path) as new:
        fill(old)
        with closing(sqlite3.connect(name)) as connection:  # while the store is still open
            connection.execute(statement)
        check_restored(new)
