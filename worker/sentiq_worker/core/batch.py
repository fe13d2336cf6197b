"""Records that are scored together: their texts for the model, and their scores as columns for the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.scorer import Scores
from sentiq_db.records import text_hash
from sentiq_db.store import Changes
from sentiq_worker.core.entries import Entry
from sentiq_worker.core.results import Result

STAGES = ("main", "fallback", "cheap", "dear")


class Submission(msgspec.Struct, frozen=True):
    """Validated records of one dataset that were handed in together, such as a job or a block of a file."""

    dataset: str | None  # None if the reviews are only scored, and not stored
    enqueued_us: int  # when they were handed in; it orders the records that have no revision
    reviews: Sequence[Entry]
    deletes: Sequence[Entry] = ()  # they apply after the reviews

    def __len__(self) -> int:
        return len(self.reviews) + len(self.deletes)


class Batch:
    """It has one row for each record, in the order of the submissions."""

    def __init__(self, submissions: Sequence[Submission]) -> None:
        self.submissions = submissions
        self.entries: list[Entry] = []
        self.starts = [0]  # each submission's first row, and then the number of rows
        self.enqueued_us: list[int] = []
        self.deletes: set[int] = set()  # rows
        self.datasets: dict[str, list[range]] = {}  # each dataset's rows
        self.row_datasets: list[str | None] = []
        for submission in submissions:
            start = len(self.entries)
            self.entries += submission.reviews
            if submission.deletes:
                self.entries += [Entry(entry.id, revision=entry.revision) for entry in submission.deletes]
                self.deletes.update(range(start + len(submission.reviews), len(self.entries)))
            count = len(self.entries) - start
            self.starts.append(start + count)
            self.enqueued_us += [submission.enqueued_us] * count
            self.row_datasets += [submission.dataset] * count
            if count and submission.dataset is not None:
                self.datasets.setdefault(submission.dataset, []).append(range(start, start + count))
        self.row_texts = texts = [entry.text for entry in self.entries]  # empty for rejects and deletes
        self.texts = list(filter(None, texts))  # what the model reads
        self.all_texts = len(self.texts) == len(texts)
        self.text_rows = np.arange(len(texts)) if self.all_texts else np.flatnonzero(list(map(len, texts)))

    def rows_of(self, dataset: str) -> list[int]:
        return list(chain.from_iterable(self.datasets[dataset]))

    def ratings(self) -> NDArray[np.float64] | None:
        """One for each text, or NaN where it has none."""
        ratings = [entry.rating for entry in self.entries]
        return None if ratings.count(None) == len(ratings) else np.array(ratings, np.float64)[self.text_rows]


@dataclass(frozen=True)
class ScoredBatch:
    batch: Batch
    labels: tuple[str, ...]
    scores: Scores | None  # None if the batch has no text

    def changes(self) -> list[Changes]:
        """What the store must write, for each dataset."""
        batch, scores, changes = self.batch, self.scores, []
        if not batch.datasets:
            return []
        columns = _key_columns(batch) | self._score_columns() | {"text_hash": list(map(text_hash, batch.row_texts))}
        if topics := self.topics():
            columns["topics"] = msgspec.json.Encoder().encode_lines(topics).decode().split("\n")[:-1]
        model, degraded = (scores.model, scores.degraded) if scores else ("", False)
        for dataset, spans in batch.datasets.items():
            own, rejects, deletes = columns, {}, set()
            if sum(map(len, spans)) < len(batch.entries):
                own = {name: _take(column, spans) for name, column in columns.items()}
            if len(batch.texts) < len(batch.entries):
                entries = enumerate(_take(batch.entries, spans))
                rejects = {at: (entry.reason, entry.detail) for at, entry in entries if entry.reason}
                deletes = {at for at, row in enumerate(batch.rows_of(dataset)) if row in batch.deletes}
            changes.append(Changes(dataset, model, degraded, own, rejects, deletes, self.labels if scores else ()))
        return changes

    def results(self, rows: range) -> list[Result]:
        """What the model, or the validation, made of each of these rows."""
        batch, scores, part = self.batch, self.scores, slice(rows.start, rows.stop)
        entries, datasets, scored = batch.entries[part], batch.row_datasets[part], []
        if scores:
            texts = part if batch.all_texts else slice(*batch.text_rows.searchsorted([rows.start, rows.stop]))
            probabilities, names = _rounded(scores.probabilities[texts]).tolist(), self.labels
            scored = list(
                map(
                    Result,
                    compress(datasets, batch.row_texts[part]),
                    [entry.id or None for entry in entries if entry.text],
                    map(names.__getitem__, scores.classes[texts].tolist()),
                    map(max, probabilities),
                    scores.decided[texts].tolist(),
                    map(dict, map(zip, repeat(names), probabilities)),
                    repeat(scores.model),
                )
            )
            if scores.topics:
                for result, topics in zip(scored, scores.topics.to_dicts()[texts], strict=True):
                    result.topics = topics
        if len(scored) == len(entries):
            return scored
        rest = iter(scored)
        return [
            next(rest) if entry.text else _unscored(dataset, entry)
            for dataset, entry in zip(datasets, entries, strict=True)
        ]

    def probabilities(self) -> NDArray[np.float64]:
        """[rows, labels], with zeros in the rows that have no text."""
        probabilities = np.zeros((len(self.batch.entries), len(self.labels)))
        if self.scores:
            probabilities[self.batch.text_rows] = _rounded(self.scores.probabilities)
        return probabilities

    def topics(self) -> list[dict[str, str]] | None:
        """One for each row, or None if the model gave no topics. It is empty in the rows that have no text."""
        if not (self.scores and self.scores.topics):
            return None
        found = iter(self.scores.topics.to_dicts())
        return [next(found) if text else {} for text in self.batch.row_texts]

    def _score_columns(self) -> dict[str, list[Any]]:
        count, probabilities = len(self.batch.entries), self.probabilities()
        classes, stage, decided, truncated = np.zeros((4, count), np.intp)
        if scores := self.scores:
            rows = self.batch.text_rows
            classes[rows], stage[rows] = scores.classes, stages(scores)
            decided[rows], truncated[rows] = scores.decided, scores.truncated
        return {
            "label": np.array(self.labels, object)[classes].tolist(),
            "confidence": probabilities[np.arange(count), classes].tolist(),
            "decided": decided.tolist(),
            "probabilities": _json_objects(self.labels, probabilities),
            "truncated": truncated.tolist(),
            "stage": np.array(STAGES, object)[stage].tolist(),
        }


def stages(scores: Scores) -> NDArray[np.intp]:
    """Which model decided each text, as an index into STAGES."""
    if scores.degraded or scores.escalated is None:
        return np.full(len(scores.probabilities), STAGES.index("fallback" if scores.degraded else "main"))
    return np.where(scores.escalated, STAGES.index("dear"), STAGES.index("cheap"))


def _rounded(probabilities: NDArray[np.float32]) -> NDArray[np.float64]:
    """float32 holds no more than six decimals, and six are short to print."""
    return probabilities.astype(np.float64).round(6)


def _unscored(dataset: str | None, entry: Entry) -> Result:
    """The result of a reject or a delete."""
    return Result(
        dataset, entry.id or None, rejected=entry.reason, detail=entry.detail or None, deleted=entry.reason is None
    )


def _key_columns(batch: Batch) -> dict[str, list[Any]]:
    given, times = [entry.revision for entry in batch.entries], batch.enqueued_us
    if given.count(None) == len(given):
        revisions, numbered = times, [0] * len(given)
    else:
        revisions = [time if number is None else number for number, time in zip(given, times, strict=True)]
        numbered = [0 if number is None else 1 for number in given]
    ids = [entry.id for entry in batch.entries]
    return {"review_id": ids, "revision": revisions, "numbered": numbered, "enqueued_us": times}


def _take(column: list[Any], spans: list[range]) -> list[Any]:
    return list(chain.from_iterable(column[span.start : span.stop] for span in spans))


def _json_objects(labels: tuple[str, ...], probabilities: NDArray[np.float64]) -> list[str]:
    """{label: probability} for each row. One template is filled for the whole batch, which is fastest."""
    keys = (msgspec.json.encode(label).decode().replace("%", "%%") for label in labels)
    template = "{" + ",".join(f"{key}:%s" for key in keys) + "}\n"
    numbers = msgspec.json.encode(probabilities.ravel().tolist()).decode()[1:-1].split(",")
    return (template * len(probabilities) % tuple(numbers)).split("\n")[:-1] if len(probabilities) else []
