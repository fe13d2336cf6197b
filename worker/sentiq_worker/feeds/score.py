"""`worker score`: takes files straight through the scoring core, with no queue."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from sentiq_classifier.scorer import Scorer, explain_unreadable
from sentiq_db.export import protect_inputs
from sentiq_db.files import ReviewFile
from sentiq_db.files.output.convert import common_schema
from sentiq_db.files.output.writer import HOLDS_JSON, open_output
from sentiq_db.files.rescoring import StoredIds, may_hold_other_ids, outdated_rejects
from sentiq_db.files.table import Block
from sentiq_db.store import LabelStore
from sentiq_db.store.schema import labels, rejects
from sentiq_worker.core.batch import Batch, Submission
from sentiq_worker.core.entries import Entry, to_entries
from sentiq_worker.core.results import Result
from sentiq_worker.core.scoring import commit, score, score_and_commit
from sentiq_worker.feeds.report import progress, read_and_report, say
from sentiq_worker.feeds.summary import Summary, summarize

SCATTERED_BATCH_BLOCKS = 4


class _Origin(NamedTuple):
    """The input rows of one batch."""

    blocks: list[Block]
    order: Sequence[int]  # for each row of the batch, its place in the blocks

    def split(self, results: list[Result]) -> Iterator[tuple[Block, list[Result]]]:
        in_file_order = map(results.__getitem__, np.argsort(self.order).tolist())
        return ((block, list(islice(in_file_order, len(block)))) for block in self.blocks)


def score_files(
    files: Sequence[ReviewFile], db: str, load: Callable[[], Scorer], out: Path | None, exact_csv: bool = False
) -> Summary:
    with ExitStack() as stack:
        store = stack.enter_context(LabelStore(db))
        if out:
            protect_inputs(store, out, [file.path for file in files])
        scorer, run_us, read, unreadable = load(), time.time_ns() // 1000, 0, 0
        write = stack.enter_context(_open_results(out, files, exact_csv, _gives_topics(scorer))) if out else None
        pending: deque[_Origin] = deque()  # of the batches that are not committed yet
        bar = stack.enter_context(progress("Scored"))
        for committed in score_and_commit(scorer, store, _batches(store, files, run_us, pending)):
            origin = pending.popleft()
            if write:
                for block, results in origin.split(committed.results()):
                    write(block, results)
            read += len(origin.order)
            unreadable += int(committed.scored.scores.unreadable.sum()) if committed.scored.scores else 0
            bar.update(len(origin.order))
        for file in files:
            _remove_outdated_rejects(store, scorer, file, run_us)
        if warning := explain_unreadable(unreadable, read):
            say(warning)
        return summarize(store, {file.dataset for file in files}, scorer.labels, read, run_us)


def _batches(store: LabelStore, files: Sequence[ReviewFile], run_us: int, pending: deque[_Origin]) -> Iterator[Batch]:
    """The batches share one time, because on a tie the row that is written later is kept."""
    for file in files:
        read, earlier, blocks = 0, _stored_ids(store, file, run_us), read_and_report(file)
        # Content ids fall all over the index. A large, sorted batch writes each of its pages once for many rows.
        scattered = not file.id_column and not file.numbers_rows
        while some := list(islice(blocks, SCATTERED_BATCH_BLOCKS if scattered else 1)):
            records = [record for _, records in some for record in records]
            if earlier:
                earlier.apply(records, read)
            entries = list(to_entries(records, read))
            order: Sequence[int] = range(len(entries))
            if scattered:
                order = sorted(order, key=[entry.id for entry in entries].__getitem__)
                entries = list(map(entries.__getitem__, order))
            pending.append(_Origin([block for block, _ in some], order))
            read += len(entries)
            del some, records  # so that they are not held while the batch is scored
            yield Batch([Submission(file.dataset, run_us, entries)])


def _stored_ids(store: LabelStore, file: ReviewFile, run_us: int) -> StoredIds | None:
    """None where the file's own ids are enough, which saves reading it twice."""
    earlier = labels.c.dataset == file.dataset, labels.c.enqueued_us != run_us
    first = sa.select(labels.c.review_id).where(labels.c.dataset == file.dataset).limit(1)
    with store.connect() as connection:
        ends = [connection.scalar(first.order_by(order)) for order in (labels.c.review_id, labels.c.review_id.desc())]
    if not may_hold_other_ids(file, filter(None, ends)):
        return None
    return StoredIds(
        file, chain.from_iterable(store.pages(sa.select(labels.c.review_id, labels.c.text_hash).where(*earlier)))
    )


def _remove_outdated_rejects(store: LabelStore, scorer: Scorer, file: ReviewFile, run_us: int) -> None:
    earlier = sa.select(rejects.c.review_id).where(rejects.c.dataset == file.dataset, rejects.c.enqueued_us != run_us)
    outdated = outdated_rejects(file, (id for page in store.pages(earlier) for (id,) in page))
    while deletes := list(map(Entry, islice(outdated, 10_000))):
        commit(store, score(scorer, Batch([Submission(file.dataset, run_us, [], deletes)])))


def _gives_topics(scorer: Scorer) -> bool:
    """The output's columns are fixed before the first batch, which may have no text to score."""
    return scorer.score(["a review"]).topics is not None


@contextmanager
def _open_results(
    out: Path, files: Sequence[ReviewFile], exact_csv: bool, topics: bool
) -> Iterator[Callable[[Block, list[Result]], None]]:
    """Adds the result columns to the input's, with a prefix if the input already has one of their names."""
    given, prefix = common_schema(file.table for file in files), ""
    taken = {name.lower() for name in given.names}
    while {f"{prefix}label", f"{prefix}confidence"} & taken:
        prefix += "sentiq_"

    def free(name: str) -> str:
        return free(f"sentiq_{name}") if name in taken else name

    kinds = {"label": pa.string(), "confidence": pa.float64(), "decided": pa.bool_()}
    added = pa.schema((free(prefix + name), kind) for name, kind in kinds.items())
    if topics:
        added = added.append(pa.field(free(f"{prefix}topics"), pa.string(), metadata=HOLDS_JSON))

    def write_block(block: Block, results: list[Result]) -> None:
        columns = [list(map(attrgetter(name), results)) for name in kinds]
        if topics:
            columns.append([None if each.topics is None else msgspec.json.encode(each.topics) for each in results])
        write(block.with_columns(pa.table(columns, schema=added)))

    with open_output(out, pa.schema([*given, *added]), exact_csv) as write:
        yield write_block
