"""The scoring core on its own, with no queue."""

from sentiq_db.store import LabelStore
from sentiq_worker.core.batch import Batch, Submission
from sentiq_worker.core.entries import Entry, to_entries
from sentiq_worker.core.results import Result
from sentiq_worker.core.scoring import score_and_commit
from tests.queue.scorers import Keywords


def submission(dataset, time, deletes=(), **texts):
    reviews = list(to_entries({"id": id, "text": text} for id, text in texts.items()))
    return Submission(dataset, time, reviews, [Entry(id) for id in deletes])


def test_each_record_has_one_result_in_order_across_datasets(db_url):
    mixed = [submission("a", 1, x="good", y=""), submission("b", 2, ["z"], x="meh"), submission("a", 3, x="bad")]
    with LabelStore(db_url) as store:
        first, empty = score_and_commit(Keywords(), store, [Batch(mixed), Batch([submission("a", 4)])])
    assert first.results() == [
        Result("a", "x", "positive", 0.95, True, {"negative": 0.05, "positive": 0.95}, "keywords-1"),
        Result("a", "y", rejected="no_text", detail="The text is missing or blank."),
        Result("b", "x", "negative", 0.6, False, {"negative": 0.6, "positive": 0.4}, "keywords-1"),
        Result("b", "z", deleted=True),
        Result("a", "x", "negative", 0.98, True, {"negative": 0.98, "positive": 0.02}, "keywords-1"),
    ]
    assert first.outcomes() == {"labelled": 2, "rejected": 1, "deleted": 1, "superseded": 1, "scored": 0}
    assert first.labelled().tolist() == [False, True, True]
    assert empty.results() == []
