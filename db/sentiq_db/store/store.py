"""The database that labels are written to and read from."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from sentiq_db.errors import DataError
from sentiq_db.interrupts import always_run
from sentiq_db.store import datasets, schema
from sentiq_db.store.dialect import to_json
from sentiq_db.store.errors import DatabaseDown, NoLabels, SetupError, StatementRefused, WrongDatabase
from sentiq_db.store.migrate import migrate, require_tables, stored_version
from sentiq_db.store.rows import DIALECTS
from sentiq_db.store.write import Changes, Clock, Written, write
from sentiq_db.urls import WRONG_URL_ERRORS, describe, first_line, parse_url


def local_clock() -> int:
    return time.time_ns() // 1000


class LabelStore:
    """Opening it creates or upgrades the tables, or with `create=False` changes nothing. Threads may share it."""

    def __init__(self, location: str | Path, *, create: bool = True) -> None:
        self.url = parse_url(str(location))
        self.name = describe(self.url)
        self.file = file = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        self.dialect = DIALECTS[self.url.get_backend_name()]
        self.engine = self.dialect.create_engine(self.url, writing=create)
        try:
            self.version = self._migrate() if create else self._readable_version()
            with self.connect() as connection:
                require_tables(connection, self.version)
                self.id = str(connection.scalar(sa.select(schema.identity)))
        except BaseException:
            self.close()
            raise
        self.inode = file.stat().st_ino if file else 0
        self.id += f"-{self.inode}"  # a copy of the file is another database

    def write(self, changes: Sequence[Changes], clock: Clock = local_clock) -> list[Written]:
        """Writes everything in one transaction. Each dataset may appear only once."""
        with self.transaction() as connection:
            in_lock_order = sorted(changes, key=lambda each: each.dataset)
            written = {each.dataset: write(connection, each, clock) for each in in_lock_order}
        return [written[each.dataset] for each in changes]

    def check(self) -> None:
        """Raises DatabaseDown unless a write could start now. It is cheap enough to call each second."""
        with self.transaction() as connection:
            connection.execute(schema.labels.delete().where(sa.false()))

    def check_setup(self) -> None:
        """Raises SetupError if a table or a grant that writing needs is missing."""
        with self.connect() as connection:
            require_tables(connection, self.version)
            if grants := self.dialect.missing_grants(connection):
                raise SetupError(f"The user of {self.name} lacks grants. As the tables' owner, run: {' '.join(grants)}")

    def read_labels(self, dataset: str, ids: Sequence[str], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        """These columns of `labels`, for each of the ids that has a row."""
        table, listed = schema.labels, sa.text(self.dialect.ID_IS_LISTED).bindparams(ids=to_json(ids))
        query = sa.select(*table.c["review_id", *columns]).where(table.c.dataset == dataset, listed)
        with self.connect() as connection:
            return {id: dict(zip(columns, values, strict=True)) for id, *values in connection.execute(query)}

    def origins(self) -> list[datasets.Origin]:
        if self.version < schema.ADDED_IN[schema.datasets.name]:
            return []
        with self.connect() as connection:
            return datasets.read_origins(connection)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """For short reads: PostgreSQL ends a transaction that is left idle."""
        with self._translate_errors(), self.engine.connect() as connection:
            self.dialect.begin(connection, writing=False)
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """For writes. When the block ends, they are on disk."""
        # SQLite would go on writing to a file that nobody can open any more.
        if self.file and not (self.file.exists() and self.file.stat().st_ino == self.inode):
            raise DatabaseDown(f"{self.file} was removed or replaced. Put it back, or start again to use a new one.")
        try:
            with self._translate_errors(), self.engine.begin() as connection:
                self.dialect.begin(connection, writing=True)
                yield connection
        except StatementRefused:
            self.check_setup()  # tells a fault of these rows from one that every write would meet
            raise

    def pages(self, query: sa.Select[*tuple[Any, ...]], size: int = 10_000) -> Iterator[Sequence[Any]]:
        """The rows of a query whose first column is unique, in its order, each page in a transaction of its own."""
        key = query.selected_columns[0]
        page = first = query.order_by(key).limit(size)
        while True:
            with self.connect() as connection:
                rows = connection.execute(page).all()
            if rows:
                yield rows
            if len(rows) < size:
                return
            page = first.where(key > rows[-1][0])

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> str:
        try:
            with self._translate_errors():
                migrate(self.engine, self.dialect)
        except StatementRefused as error:
            if self.file:  # SQLite has no grants
                raise
            raise SetupError(
                f"{error} To create or upgrade the tables, the user needs USAGE and CREATE on their schema "
                "(GRANT USAGE, CREATE ON SCHEMA public TO name). To upgrade them, it must also own them. Or run "
                "`worker migrate` as such a user, and give this one the grants that docs/tables.md lists."
            ) from None
        return schema.VERSION

    def _readable_version(self) -> str:
        remedy = "If labels have been written, pass their database with --db."
        if self.file and not self.file.exists():
            raise NoLabels(f"There is no database at {self.file}. {remedy}")
        with self.connect() as connection:
            version = stored_version(connection)
        if version is None:
            raise NoLabels(f"{self.name} has none of sentiq's tables. {remedy}")
        if version < schema.OLDEST_READABLE:
            raise DataError(f"The tables in {self.name} are from an older sentiq. Run `worker migrate`.")
        return version

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = first_line(error)
            if not self.dialect.is_outage(error.orig):
                raise StatementRefused(f"{self.name} refused a statement: {cause}.") from None
            if WRONG_URL_ERRORS.search(cause):
                raise WrongDatabase(f"{self.name} cannot be opened: {cause}. Check --db.") from None
            raise DatabaseDown(f"{self.name} is unavailable: {cause}. Check the database, or --db.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def stored_or_empty(location: str, warn: Callable[[str], object]) -> Iterator[LabelStore]:
    """Opens a store without changing it. If it has no tables yet, an empty temporary store is used in its place."""
    with ExitStack() as stack:
        try:
            store = LabelStore(location, create=False)
        except NoLabels as absence:
            warn(f"{absence} Counting every row as unlabelled.")
            folder = tempfile.TemporaryDirectory()
            stack.enter_context(always_run(folder.cleanup))
            store = LabelStore(Path(folder.name, "empty.db"))
            store.name = describe(parse_url(location))
        yield stack.enter_context(store)
