"""The scored reviews, as arrays with one row for each."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.errors import ModelError
from sentiq_classifier.labels import POLES, can_answer, narrow
from sentiq_classifier.scorer import NEGATIVE, NEUTRAL, SENTIMENTS, Scorer, Topics
from sentiq_classifier.text.markup import strip_html
from sentiq_db.columns.dates import NO_DATE
from sentiq_worker.feeds.report import progress
from sentiq_worker.report.findings import Quote
from sentiq_worker.report.reading.collect import Collected, Rows
from sentiq_worker.report.reading.grouping import NO_GROUP
from sentiq_worker.report.reading.spool import Spool

QUOTE_CHARS = 240
# Control characters, and the marks that would turn the direction of the page's own text.
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Reviews:
    """Reviews that the model cannot read are left out, because their labels mean nothing."""

    spool: Spool
    rows: Rows
    group_names: list[str]
    labels: tuple[str, ...]
    classes: NDArray[np.int16]
    confidence: NDArray[np.float32]
    decided: NDArray[np.bool_]
    negative: NDArray[np.bool_]
    positive: NDArray[np.bool_]  # neither negative nor neutral
    topics: Topics | None

    def text(self, review: int) -> str:
        return plain_text(self.spool.read(self.rows["text"][review]))

    def sizes(self, reviews: NDArray[np.intp]) -> NDArray[np.int64]:
        return self.spool.sizes(self.rows["text"][reviews])

    def quote(self, review: int, text: str, highlight: tuple[int, int] | None = None) -> Quote:
        day, group, stars, top = (self.rows[name][review].item() for name in ("day", "group", "stars", "top_stars"))
        return Quote(
            text,
            highlight,
            None if day == NO_DATE else date.fromordinal(day),
            None if group == NO_GROUP else self.group_names[group],
            round(stars, 2) if stars > 0 else None,
            top or None,
        )

    def clearest(self, chosen: NDArray[np.bool_], count: int) -> list[Quote]:
        """Different reviews to quote whole: those of a readable length first, and then the most confident."""
        reviews = np.flatnonzero(chosen)
        sizes = self.sizes(reviews)
        misfit = np.maximum(50 - sizes, 0) // 10 + np.maximum(sizes - 150, 0) // 50
        quotes: dict[str, Quote] = {}
        for review in reviews[np.lexsort((-self.confidence[reviews], misfit))[: 20 * count]].tolist():
            text = self.text(review).replace("\n", " – ")
            text = text if len(text) <= QUOTE_CHARS else text[:QUOTE_CHARS].rstrip() + "…"
            quotes.setdefault(text.casefold(), self.quote(review, text))
        return list(quotes.values())[:count]


def plain_text(text: str) -> str:
    """Without markup, and with single spaces and line breaks."""
    text = strip_html(text)
    if not text.isprintable():
        lines = _INVISIBLE.sub("", text).splitlines()
        return unicodedata.normalize("NFC", "\n".join(filter(None, (" ".join(line.split()) for line in lines))))
    return unicodedata.normalize("NFC", " ".join(text.split()) if "  " in text else text.strip())


def score_reviews(scorer: Scorer, collected: Collected, spool: Spool) -> Reviews:
    scorer, count, start = _with_negative_label(scorer), len(collected.rows), 0
    classes, confidence = np.zeros(count, np.int16), np.zeros(count, np.float32)
    decided, readable = np.zeros((2, count), bool)
    topics: Topics | None = None
    with progress("Scored", count) as bar:
        for texts in spool.batches(collected.rows["text"]):
            scores, rows = scorer.score(texts), slice(start, start + len(texts))
            classes[rows], confidence[rows] = scores.classes, scores.confidence
            decided[rows], readable[rows] = scores.decided, ~scores.unreadable
            if scores.topics:
                topics = topics or Topics(scores.topics.names, np.zeros((count, len(scores.topics.names)), np.int8))
                topics.sentiments[rows] = scores.topics.sentiments
            start += len(texts)
            bar.update(len(texts))
    names = np.array([label.casefold() for label in scorer.labels])
    classes = classes[readable]
    return Reviews(
        spool,
        collected.rows[readable],
        collected.grouping.names if collected.grouping else [],
        scorer.labels,
        classes,
        confidence[readable],
        decided[readable],
        (names == NEGATIVE)[classes],
        ~np.isin(names, (NEGATIVE, NEUTRAL))[classes],
        Topics(topics.names, topics.sentiments[readable]) if topics else None,
    )


def _with_negative_label(scorer: Scorer) -> Scorer:
    """A five-star model is folded into three classes."""
    if NEGATIVE in map(str.casefold, scorer.labels):
        return scorer
    if can_answer(scorer.labels, POLES):
        return narrow(scorer, SENTIMENTS)
    raise ModelError(
        f"A report needs a label named negative, but the model answers {', '.join(scorer.labels)}. "
        "Pass another --model or --labels."
    )
