"""Reads every source once, before the model loads, so that a question about the dates comes early."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from sentiq_db.columns import names
from sentiq_db.columns.breakdown import Wanted
from sentiq_db.columns.cells import stars
from sentiq_db.columns.dates import NO_DATE, read_days, resolve_order
from sentiq_db.errors import DataError
from sentiq_db.ratings import infer_top_rating, polarity
from sentiq_worker.feeds.report import SHOWN_REJECTS, progress, say
from sentiq_worker.report.reading.grouping import NO_GROUP, Grouping, choose_grouping
from sentiq_worker.report.reading.sources import Chunk, Source
from sentiq_worker.report.reading.spool import Spool

ROW = np.dtype(
    [
        ("text", np.intp),  # its place in the spool
        ("day", np.int32),
        ("group", np.int32),
        ("stars", np.float32),  # NaN if it has none
        ("top_stars", np.int8),  # the top of its source's scale, or 0 if that is not known
        ("star_polarity", np.int8),
    ]
)
Rows = NDArray[np.void]


@dataclass(frozen=True)
class Collected:
    rows: Rows  # the reviews to score
    read: int
    rejects: Counter[str]
    date_column: str | None
    grouping: Grouping | None


def collect(sources: Sequence[Source], spool: Spool, wanted: Wanted, date_order: str | None) -> Collected:
    collector = _Collector(spool, wanted)
    for source in sources:
        collector.read(source, date_order)
    rows = np.concatenate(collector.rows)
    if wanted.group is None and len(sources) > 1:
        collector.groupings[""] = _by_file(sources, list(map(len, collector.rows)))
    grouping = choose_grouping(collector.groupings.values(), len(rows))
    rows["group"] = grouping.numbers(len(rows)) if grouping else NO_GROUP
    if grouping:
        others = [each.column for key, each in collector.groupings.items() if key and len(each.names) > 1]
        hint = ", ".join(repr(column) for column in others if column != grouping.column)
        say(f"Groups from {grouping.column!r}." + (f" --by also takes {hint}." if hint else ""))

    # A later row replaces one with its id in the same source, and one with its id and text in any source.
    in_source, in_any = np.concatenate(collector.keys).T
    kept = _is_last(in_source) & _is_last(in_any)
    rejects = Counter({reason: int(kept[places].sum()) for reason, places in collector.rejected.items()})
    rows = rows[kept & (spool.sizes(rows["text"]) > 0)]
    date_column = next(filter(None, (source.breakdown.date for source in sources)), None)
    return Collected(rows, len(kept), +rejects, date_column, grouping)


class _Collector:
    def __init__(self, spool: Spool, wanted: Wanted) -> None:
        self.spool, self.wanted = spool, wanted
        self.rows: list[Rows] = []  # for each source
        self.keys = [np.zeros((0, 2), np.uint64)]  # for each chunk
        self.groupings: dict[str, Grouping] = {}
        self.rejected: dict[str, list[int]] = {}  # rows, by reason

    def read(self, source: Source, date_order: str | None) -> None:
        columns, chunks = source.breakdown, [np.zeros(0, ROW)]
        chosen = {"text": "+".join(source.text_columns), "dates": columns.date, "stars": columns.rating}
        say(f"{source.name}: " + ", ".join(f"{what} from {name!r}" for what, name in chosen.items() if name))
        for note in columns.notes:
            say(f"{source.name}: {note}")
        with progress("Read") as bar:
            for chunk in source.chunks:
                chunks.append(self._add(source, chunk))
                bar.update(len(chunk.entries))
        rows = np.concatenate(chunks)
        rows["day"] = resolve_order(rows["day"], date_order, f"{source.name}, column {columns.date!r}")
        if columns.date and self.wanted.date and len(rows) and (rows["day"] == NO_DATE).all():
            raise DataError(f"{source.name}: {columns.date!r} holds no calendar dates. Pass another --date-column.")
        values, counts = np.unique(rows["stars"][rows["stars"] > 0], return_counts=True)
        if len(values) and (top := infer_top_rating(dict(zip(values.tolist(), counts.tolist(), strict=True)), True)):
            rows["top_stars"] = top
            rows["star_polarity"] = polarity(rows["stars"].astype(np.float64), top)
        self.rows.append(rows)

    def _add(self, source: Source, chunk: Chunk) -> Rows:
        columns, entries, first = source.breakdown, chunk.entries, len(self.spool)
        rows = np.zeros(len(entries), ROW)
        rows["text"] = np.arange(first, first + len(entries))
        rows["day"] = read_days(chunk.cells[columns.date]) if columns.date else NO_DATE
        rows["stars"] = np.array(stars(chunk.cells[columns.rating]), float) if columns.rating else np.nan
        for name in columns.groups:
            key = "--by" if self.wanted.group else names.key(name)
            self.groupings.setdefault(key, Grouping(name, bool(self.wanted.group))).add(first, chunk.cells[name])
        for row, entry in enumerate(entries, first):
            if entry.reason:
                self.rejected.setdefault(entry.reason, []).append(row)
                if len(self.rejected[entry.reason]) <= SHOWN_REJECTS:
                    say(f"{source.name}: rejected: {entry.detail}")
        self.spool.extend([entry.text for entry in entries])
        in_source = _hashes((entry.id for entry in entries), len(self.rows))
        in_any = _hashes((f"{entry.id} {entry.text}" for entry in entries), 0) if source.has_ids else in_source
        self.keys.append(np.stack([in_source, in_any], axis=1))
        return rows


def _by_file(sources: Sequence[Source], sizes: list[int]) -> Grouping:
    grouping, first = Grouping("file"), 0
    for source, size in zip(sources, sizes, strict=True):
        grouping.add(first, [source.title] * size)
        first += size
    return grouping


def _hashes(keys: Iterable[str], seed: int) -> NDArray[np.uint64]:
    return np.fromiter((xxh3_64_intdigest(key.encode(errors="replace"), seed) for key in keys), np.uint64)


def _is_last(keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    last = np.zeros(len(keys), bool)
    last[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    return last
