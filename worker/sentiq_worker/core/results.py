"""What became of each record of a committed batch."""

from collections import Counter
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from sentiq_db.store import Changes, Written
from sentiq_worker.core.batch import ScoredBatch

OUTCOMES = ("labelled", "rejected", "deleted", "superseded")


class Result(msgspec.Struct, gc=False):
    """A review's own score, even if the table keeps a higher revision. A delete has only its dataset and id."""

    dataset: str
    id: str
    label: str | None = None
    confidence: float | None = None
    decided: bool | None = None
    probabilities: dict[str, float] | None = None  # by label name
    model: str | None = None  # the version
    rejected: str | None = None  # the reason, in place of the score
    topics: dict[str, str] | None = None  # the sentiment for each topic that was found; None unless topics are on


@dataclass(frozen=True)
class Committed:
    scored: ScoredBatch
    changes: list[Changes]  # for each dataset
    written: list[Written]  # for each of the changes
    sql_seconds: float

    def results(self) -> list[Result]:
        """One for each record, in the order of the batch."""
        batch, names, probabilities = self.scored.batch, self.scored.labels, self.scored.probabilities().tolist()
        results, topics = {}, self.scored.topics()
        for changes, written in zip(self.changes, self.written, strict=True):
            reasons = written.rejected | {at: reason for at, (reason, _) in changes.rejects.items()}
            columns = (changes.columns[name] for name in ("review_id", "label", "confidence", "decided"))
            dataset, rows = changes.dataset, batch.rows_of(changes.dataset)
            for at, (row, id, label, confidence, decided) in enumerate(zip(rows, *columns, strict=True)):
                if at in reasons or at in changes.deletes:
                    results[row] = Result(dataset, id, rejected=reasons.get(at))
                else:
                    by_name = dict(zip(names, probabilities[row]))  # noqa: B905 (strict would double the time)
                    results[row] = Result(dataset, id, label, confidence, bool(decided), by_name, changes.model)
                    if topics:
                        results[row].topics = topics[row]
        return [results[row] for row in range(len(results))]

    def outcomes(self) -> Counter[str]:
        """Counts the records by outcome. A superseded review lost to a higher revision or to a delete."""
        batch = self.scored.batch
        unlabelled = sum(len(each.unlabelled) for each in self.written)
        rejected, deleted = sum(len(each.rejected) for each in self.written), len(batch.deletes)
        counts = len(batch.entries) - unlabelled, rejected, deleted, unlabelled - rejected - deleted
        return Counter(dict(zip(OUTCOMES, counts, strict=True)))

    def labelled(self) -> NDArray[np.bool_]:
        """For each scored text, whether it became a row of `labels`."""
        batch = self.scored.batch
        labelled = np.ones(len(batch.entries), np.bool_)
        for changes, written in zip(self.changes, self.written, strict=True):
            if written.unlabelled:
                labelled[np.array(batch.rows_of(changes.dataset))[written.unlabelled]] = False
        return labelled[batch.text_rows]
