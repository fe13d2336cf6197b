"""A connection to someone else's database that cannot write to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sentiq_db.errors import DataError
from sentiq_db.urls import WRONG_URL_ERRORS, any_url, describe, first_line, lock_seconds, make_engine, parse_url

# URL options with which other drivers name a server or a database.
ADDRESS_OPTIONS = ("database", "db", "dbname", "schema", "service_name", "unix_socket", "catalog")


class SourceDown(DataError):
    """The source cannot be read now, but may be later."""


def source_url(location: str) -> sa.URL:
    url = any_url(location)
    return parse_url(location) if url.drivername.startswith(("sqlite", "postgres")) else url


def place_in_url(url: sa.URL) -> str:
    """Where release 0.1.0 took a source to be. Datasets that it named depend on every character of this."""
    host, port = url.host or url.query.get("host"), url.port or url.query.get("port")
    return _place(url, host, port, url.database, url.query.get("options"))


def place_and_schema(connection: sa.Connection, table: sa.TableClause) -> tuple[str, str | None]:
    """Where a table really is, for every user and URL that reach it. The schema is None for the usual one."""
    url = connection.engine.url
    if url.get_backend_name() != "postgresql":
        address = {name: url.query[name] for name in url.query if name.lower() in ADDRESS_OPTIONS}
        return place_in_url(url) + (f" {sorted(address.items())}" if address else ""), table.schema
    found = "SELECT current_database(), nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    name = connection.dialect.identifier_preparer.format_table(table).replace("%%", "%")
    database, schema = connection.execute(sa.text(f"{found} WHERE c.oid = to_regclass(:name)"), {"name": name}).one()
    driver: Any = connection.connection.driver_connection  # it knows what PGHOST or a service file said
    host = url.query.get("host") or url.host or ("localhost" if driver.info.host.startswith("/") else driver.info.host)
    port = url.query.get("port") or url.port or driver.info.port
    return _place(url, host, port, database, None), None if schema == "public" else schema


def _place(url: sa.URL, host: object, port: object, database: object, options: object) -> str:
    host = "localhost" if host in (None, "127.0.0.1", "::1") else host
    return f"{url.get_backend_name()} {host} {port or 5432} {database} {options}"


def read_only_engine(location: str) -> sa.Engine:
    url = source_url(location)
    if url.drivername != "sqlite":
        engine = make_engine(url, execution_options={"postgresql_readonly": True}, pool_pre_ping=True)
        if engine.name == "postgresql":
            from sentiq_db.sources.postgres_times import read_odd_times_as_text  # psycopg is slow to import

            sa.event.listen(engine, "connect", read_odd_times_as_text)
        return engine
    if not Path(str(url.database)).is_file():
        raise DataError(f"There is no database at {url.database}. Check --source.")
    # The path as given is opened for each page, because the file may be replaced, or a symbolic link changed.
    path = Path(str(any_url(location).database)).expanduser().absolute()
    return make_engine(url, creator=lambda: _open_sqlite(path, url), poolclass=sa.NullPool)


def _open_sqlite(path: Path, url: sa.URL) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, lock_seconds(url), uri=True, check_same_thread=False)
    connection.text_factory = lambda stored: stored.decode(errors="replace")  # SQLite stores any bytes as text
    return connection


@contextmanager
def reading(engine: sa.Engine) -> Iterator[sa.Connection]:
    """One short transaction."""
    try:
        with engine.connect() as connection:
            yield connection
    except sa.exc.NoSuchTableError as error:  # SQLite finds a table in any letter case, but then cannot describe it
        raise DataError(f"{describe(engine.url)} has no table spelt '{error}'. Check the case of --table.") from None
    except sa.exc.DBAPIError as error:
        cause = first_line(error)
        temporary = isinstance(error, sa.exc.OperationalError) and not WRONG_URL_ERRORS.search(cause)
        kind = SourceDown if temporary else DataError
        raise kind(f"{describe(engine.url)} cannot be read: {cause}. Check the database, or --source.") from None
