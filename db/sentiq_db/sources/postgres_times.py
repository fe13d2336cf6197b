"""PostgreSQL has times that Python lacks, such as 'infinity'. One of them must not make a whole table unreadable."""

from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader


class TimeOrText(Loader):
    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual: Any = psycopg.adapters.get_loader(oid, self.format)
        self._load = usual(oid, context).load

    def load(self, data: Buffer) -> Any:
        try:
            return self._load(data)
        except psycopg.DataError:
            return bytes(data).decode()


def read_odd_times_as_text(connection: psycopg.Connection[Any], _: object) -> None:
    for name in ("date", "timestamp", "timestamptz"):
        connection.adapters.register_loader(name, TimeOrText)
