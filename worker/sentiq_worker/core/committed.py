"""What became of each record of a committed batch."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sentiq_db.store import Changes, LabelStore, Written
from sentiq_db.store.write import CLASH
from sentiq_worker.core.batch import ScoredBatch
from sentiq_worker.core.results import Result

OUTCOMES = ("labelled", "rejected", "deleted", "superseded", "scored")
SCORE_COLUMNS = ("label", "confidence", "decided", "probabilities", "model", "topics")
SUPERSEDED = ("superseded", "A delete or a later version has replaced this review, so it has no label.")


@dataclass(frozen=True)
class Committed:
    scored: ScoredBatch
    changes: list[Changes]  # for each dataset
    written: list[Written]  # for each of the changes
    sql_seconds: float

    def results(self, rows: range | None = None) -> list[Result]:
        """One for each record, or for each of `rows`. A review has its own score, even if the table keeps another."""
        rows = range(len(self.scored.batch.entries)) if rows is None else rows
        results = self.scored.results(rows)
        for row, _, reason in self._unlabelled(rows):
            if reason == CLASH[0]:
                own = results[row - rows.start]
                results[row - rows.start] = Result(own.dataset, own.id, rejected=reason, detail=own.detail or CLASH[1])
        return results

    def answers(self, store: LabelStore, submissions: Collection[int]) -> list[list[Result]]:
        """The results of the submissions with these indexes. A stored review's label is always the table's."""
        starts = self.scored.batch.starts
        rows = range(starts[min(submissions)], starts[max(submissions) + 1])
        results, replaced = self.results(rows), dict[str, list[Result]]()
        for row, dataset, reason in self._unlabelled(rows):
            if reason is None:
                replaced.setdefault(dataset, []).append(results[row - rows.start])
        for dataset, each in replaced.items():
            _follow_table(store, dataset, each)
        return [results[starts[index] - rows.start : starts[index + 1] - rows.start] for index in submissions]

    def outcomes(self) -> Counter[str]:
        """Counts the records by outcome.

        A superseded review lost to a higher revision or to a delete. A scored one had no dataset, and was not stored.
        """
        stored = sum(len(each.columns["review_id"]) for each in self.changes)
        unlabelled = sum(len(each.unlabelled) for each in self.written)
        rejected, deleted = sum(len(each.rejected) for each in self.written), len(self.scored.batch.deletes)
        scored = len(self.scored.batch.entries) - stored
        counts = stored - unlabelled, rejected, deleted, unlabelled - rejected - deleted, scored
        return Counter(dict(zip(OUTCOMES, counts, strict=True)))

    def labelled(self) -> NDArray[np.bool_]:
        """For each scored text, whether it became a row of `labels`."""
        batch = self.scored.batch
        labelled = np.zeros(len(batch.entries), np.bool_)
        for changes, written in zip(self.changes, self.written, strict=True):
            for span in batch.datasets[changes.dataset]:
                labelled[span.start : span.stop] = True
            if written.unlabelled:
                labelled[np.array(batch.rows_of(changes.dataset))[written.unlabelled]] = False
        return labelled[batch.text_rows]

    def _unlabelled(self, rows: range) -> Iterator[tuple[int, str, str | None]]:
        """Those of `rows` that did not become labels, each with its dataset, and its reason if it is in `rejects`."""
        for changes, written in zip(self.changes, self.written, strict=True):
            own_rows = self.scored.batch.rows_of(changes.dataset) if written.unlabelled else []
            for at in written.unlabelled:
                if own_rows[at] in rows:
                    yield own_rows[at], changes.dataset, written.rejected.get(at)


def _follow_table(store: LabelStore, dataset: str, results: list[Result]) -> None:
    """Corrects the results of deletes, and of reviews that lost to another version, by what the table holds."""
    stored = store.read_labels(dataset, [str(result.id) for result in results], SCORE_COLUMNS)
    for result in results:
        score = stored.get(str(result.id))
        if result.deleted and not score:
            continue
        result.superseded, result.deleted = True, False
        if not result.rejected:
            for name, value in (score or dict.fromkeys(SCORE_COLUMNS)).items():
                setattr(result, name, value)
            if not score:
                result.rejected, result.detail = SUPERSEDED
