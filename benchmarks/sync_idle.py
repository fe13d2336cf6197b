"""An idle pass of `worker sync --updated-column` beside a full pass over the same table, in one running process each.

A rate here is the table's rows divided by the time of a pass. The table gets one row a second, up to the present.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from benchmarks.files.setup import WORKER, review_chunks
from benchmarks.harness import Line, Options, Side
from benchmarks.queue.stacks import Stack
from sentiq_db.urls import parse_url

TARGET_ROWS = 1_000_000
INSERT = sa.text("INSERT INTO reviews VALUES (:id, :text, :stars, :changed)")


def lines(options: Options) -> Iterator[Line]:
    rows = options.rows or TARGET_ROWS
    for store in options.stores:
        with Stack(options, store, "mlp") as stack:
            source = stack.postgres.create_database() if stack.postgres else f"sqlite:///{options.scratch}/shop.db"
            engine = sa.create_engine(parse_url(source), poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
            _fill(engine, options, rows)
            place = ["--source", source, "--table", "reviews", "--dataset", "shop", "--wait"]
            place += ["--db", stack.db, "--redis", stack.redis.url]
            with _passes(place) as (passes, _):
                next(passes)  # the backfill
            with _passes(place, "--full-every", "0.001") as (passes, pid):
                full = _side("a full pass", rows, list(islice(passes, 3)), pid, full=True)
            with _passes(place, "--full-every", "86400") as (passes, pid):
                some = list(islice(passes, 50))
                idle = _side("sentiq", rows, some, pid, full=False)
                _sql(engine, INSERT, {"id": -1, "text": "Late.", "stars": 3, "changed": _at(_newest(engine) - 200)})
                _find(passes, "new")
            _sql(engine, sa.text("DELETE FROM reviews WHERE id = 7"))
            with _passes(place, "--full-every", "0.001") as (passes, _):
                _find(passes, "deleted")
            if stack.count("shop") != rows:
                raise RuntimeError("the labels do not match the table")
            note = (
                f"{rows / idle.rate * 1000:.1f} ms for {some[-1]['read']} rows, against {rows / full.rate:.1f} s; "
                "a late commit and a delete were found"
            )
            target = 50 if rows >= TARGET_ROWS else None
            yield Line(f"idle pass of worker sync, {store}, {rows:,} short reviews", idle, full, target, note)


@contextmanager
def _passes(*arguments: list[str] | str) -> Iterator[tuple[Iterator[dict], int]]:
    place, *more = arguments
    command = [
        sys.executable,
        "-m",
        WORKER,
        "sync",
        *place,
        "--updated-column=changed",
        "--every=0.02",
        "--json",
        *more,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield map(json.loads, process.stdout), process.pid
        finally:
            process.terminate()


def _side(name: str, rows: int, passes: list[dict], pid: int, full: bool) -> Side:
    if not passes or any(each["full"] != full or each["enqueued"] for each in passes):
        raise RuntimeError(f"these are not the passes to time: {passes}")
    peak_kb = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return Side(name, rows / statistics.median(each["seconds"] for each in passes), peak_kb / 1024)


def _find(passes: Iterator[dict], change: str) -> None:
    if not any(each[change] for each in islice(passes, 500)):
        raise RuntimeError(f"no pass counted a row as {change}")


def _fill(engine: sa.Engine, options: Options, rows: int) -> None:
    first = time.time() - rows
    _sql(
        engine, sa.text("CREATE TABLE reviews (id integer PRIMARY KEY, text text, stars integer, changed timestamptz)")
    )
    for chunk in review_chunks(options, "short", rows):
        with engine.execution_options(isolation_level="SERIALIZABLE").begin() as connection:
            connection.execute(INSERT, [review | {"changed": _at(first + review["id"])} for review in chunk])
    _sql(engine, sa.text("CREATE INDEX reviews_changed ON reviews (changed)"))
    _sql(engine, sa.text("ANALYZE"))


def _newest(engine: sa.Engine) -> float:
    with engine.connect() as connection:
        return datetime.fromisoformat(str(connection.scalar(sa.text("SELECT max(changed) FROM reviews")))).timestamp()


def _at(seconds: float) -> str:
    return str(datetime.fromtimestamp(seconds, UTC))


def _sql(engine: sa.Engine, statement: sa.TextClause, values: dict | None = None) -> None:
    with engine.connect() as connection:
        connection.execute(statement, values)
