"""A database URL's path and options, and a store that only reads."""

import sqlite3
from contextlib import closing

import pytest

from sentiq_db.errors import DataError
from sentiq_db.store import LabelStore, WrongDatabase


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sqlite://data/x.db", "three slashes"),
        ("sqlite:///{folder}/x.db?timeout=x", "'timeout' cannot be used.*timeout=30"),
        ("sqlite:///{folder}/x.db?timeout=1&timeout=2", "'timeout' cannot be used"),
        ("sqlite:///{folder}/x.db?mode=ro", "'mode' cannot be used"),
        ("~no-such-user/x.db", "home directory"),
        ("{folder}/" + "x" * 300, "name too long"),
        ("postgresql://sentiq:hunter2@127.0.0.1:{port}/postgres?autocommit=1", "no URL option 'autocommit'"),
        ("postgresql://sentiq:hunter2@127.0.0.1:{port}/postgres?port=x", "option cannot be used.*port"),
    ],
)
def test_a_bad_path_or_option_is_named_and_leaves_no_file(url, message, tmp_path, postgres_server):
    with pytest.raises(DataError, match=message) as error:
        LabelStore(url.format(folder=tmp_path, port=postgres_server.port))
    assert "hunter2" not in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["sslmode=x", "connect_timeout=x", "keepalives_idle=x", "options=-cspeed%3D1"])
def test_a_bad_value_of_an_option_is_no_outage_to_wait_for(postgres_url, option):
    with pytest.raises(WrongDatabase):
        LabelStore(f"{postgres_url}?{option}")


def test_sqlite_waits_for_a_lock_as_long_as_the_url_says(sqlite_url):
    with LabelStore(f"{sqlite_url}?timeout=30") as store, store.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 30_000


def test_a_reader_names_a_file_that_it_cannot_use(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, " * 100)
    with pytest.raises(WrongDatabase):
        LabelStore(tmp_path / "notes.txt", create=False)
    with closing(sqlite3.connect(tmp_path / "x.db")) as db:
        db.execute("CREATE TABLE sentiq_version AS SELECT '0000' AS version_num")
    with pytest.raises(DataError, match="worker migrate"):
        LabelStore(tmp_path / "x.db", create=False)
