"""From a URL to a tuned engine, and from a driver's errors to ours."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from sentiq_db.errors import DataError

LOCK_SECONDS = 5
EXAMPLES = "sqlite:///labels.db or postgresql://user:password@host/name"
MISTYPED_URL = re.compile(r"password=|..:/|^[^/\\]+:[^/\\].*@")

# FULL, because a job is dropped from Redis as soon as its commit returns.
SQLITE_SETUP = """PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 2000"""
# The second limit frees the row locks of a worker that froze or lost its network mid-transaction.
POSTGRES_SETUP = f"SET lock_timeout = '{LOCK_SECONDS}s'; SET idle_in_transaction_session_timeout = '15s'"
POSTGRES_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
# Waiting mends none of these.
MISTAKES = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|does not exist|not a database"
    r"|(?:invalid|bad) (?:\S+ )?value|invalid port|unrecognized configuration|invalid command-line"  # a URL's options
)


class DatabaseDown(DataError):
    """The database is unreachable, locked, full or read-only. The same work may succeed later."""


class WrongDatabase(DatabaseDown):
    """The name or password is refused: at start-up a mistake, later an outage like any other."""


def any_url(location: str) -> sa.URL:
    """A URL, or the path of an SQLite file. Refuses what would put a password into a host's or a file's name."""
    with suppress(sa.exc.ArgumentError, ValueError):
        if "://" not in location and not MISTYPED_URL.search(location):
            return sa.URL.create("sqlite", database=location)
        if "@" not in ((url := sa.make_url(location)).host or ""):
            return url
    raise DataError(f"The database URL cannot be read. Write it like {EXAMPLES}, with @ in a password as %40.")


def parse_url(location: str) -> sa.URL:
    """The same, for the two databases that we tune."""
    url = any_url(location)
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_url(url)
    if url.get_backend_name() == "sqlite":
        return _sqlite_url(url)
    raise DataError(f"Labels are stored in SQLite or PostgreSQL, not {url.get_backend_name()}. Use {EXAMPLES}.")


def _postgres_url(url: sa.URL) -> sa.URL:
    from psycopg.pq import Conninfo  # slow to import, and SQLite's users never need it

    # Any other name would reach the driver as an argument, such as autocommit.
    if unknown := url.query.keys() - {option.keyword.decode() for option in Conninfo.get_defaults()}:
        raise DataError(f"{describe(url)}: PostgreSQL has no URL option {min(unknown)!r}. Correct or remove it.")
    return url.set(drivername="postgresql+psycopg")


def _sqlite_url(url: sa.URL) -> sa.URL:
    if url.host or url.port or url.username or url.password:
        raise DataError("An SQLite URL has three slashes before the path: sqlite:///labels.db or sqlite:////data/x.db.")
    if url.database in (None, "", ":memory:"):
        raise DataError("An in-memory database would lose every label. Name a file, like sqlite:///labels.db.")
    for name, value in url.query.items():
        if name != "timeout" or not re.fullmatch(r"\d{1,6}(?:\.\d+)?", str(value)):
            raise DataError(
                f"{describe(url)}: the URL option {name!r} cannot be used. "
                "SQLite takes only the seconds to wait for a lock, like ?timeout=30."
            )
    try:
        path = Path(str(url.database)).expanduser().resolve()
        path.exists()  # raises for a name that is too long, or a folder that may not be entered
    except (OSError, RuntimeError, ValueError) as error:
        cause = str(getattr(error, "strerror", error)).rstrip(".")
        raise DataError(f"{url.database} cannot be opened: {cause}. Check the database's path.") from None
    return url.set(drivername="sqlite", database=str(path))


def describe(url: sa.URL) -> str:
    """Fit for logs: a password can stand in the query too."""
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string(hide_password=True)


def lock_seconds(url: sa.URL) -> float:
    return float(str(url.query.get("timeout", LOCK_SECONDS)))


def plain_engine(url: sa.URL, **settings: Any) -> sa.Engine:
    """What the store and a source have in common. Its errors quote no row."""
    if url.get_backend_name() == "postgresql":
        url = url.set(query={**POSTGRES_DEFAULTS, **url.query})
        # A plan prepared while a table was empty would go on scanning it whole.
        settings["connect_args"] = {"prepare_threshold": None, "client_encoding": "utf8"}
    try:
        return sa.create_engine(url, hide_parameters=True, **settings)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise DataError(f"{describe(url)} needs a driver that is not installed ({error}). Install it.") from None
    except (sa.exc.ArgumentError, ValueError, TypeError) as error:
        raise DataError(f"{describe(url)}: a URL option cannot be used ({error}). Correct or remove it.") from None


def create_engine(url: sa.URL, writing: bool) -> sa.Engine:
    if url.drivername != "sqlite":
        engine = plain_engine(url, isolation_level="READ COMMITTED", pool_pre_ping=True, pool_use_lifo=True)
        sa.event.listen(engine, "connect", _set_up_postgres)
        return engine
    path = Path(str(url.database))
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"{path} cannot be a database. Pass --db a file in a folder that exists.")
    engine = plain_engine(url, connect_args={"timeout": lock_seconds(url)})
    if writing:  # WAL stays with the file, which to a reader may be someone else's
        sa.event.listen(engine, "connect", _set_up_sqlite)
    return engine


@contextmanager
def begin_write(engine: sa.Engine) -> Iterator[sa.Connection]:
    with engine.begin() as connection:
        if engine.name == "sqlite":
            # Takes the write lock first, so that what the transaction reads stays true.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


@contextmanager
def plain_errors(url: sa.URL) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        if isinstance(error, sa.exc.DataError | sa.exc.IntegrityError):
            raise DataError(f"{describe(url)} refused a row: {cause}") from None
        # SQLite first reads its file at a statement. In PostgreSQL's, "does not exist" is about a table.
        if MISTAKES.search(cause) and (error.statement is None or url.drivername == "sqlite"):
            raise WrongDatabase(f"{describe(url)} cannot be opened: {cause}. Check --db.") from None
        raise DatabaseDown(f"{describe(url)} is unavailable: {cause}. Check the database, or --db.") from None


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # While another process turns a new file to WAL, SQLite answers "locked" without waiting.
    locked = retry_if_exception(lambda error: "locked" in str(error))
    retrying = Retrying(retry=locked, wait=wait_random(0, 0.05), stop=stop_after_delay(LOCK_SECONDS), reraise=True)
    retrying(connection.executescript, SQLITE_SETUP)


def _set_up_postgres(connection: Any, _: object) -> None:
    connection.execute(POSTGRES_SETUP)
    connection.commit()
