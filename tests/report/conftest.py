import csv
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from sentiq_classifier.scorer import NOT_MENTIONED, Topics
from tests.feeds.conftest import worker  # noqa: F401
from tests.queue.scorers import Keywords

TOPIC_WORDS = {"price": "price", "service": "staff", "delivery": "parcel"}


@dataclass
class KeywordsWithTopics(Keywords):
    """A topic is mentioned by one word, and is felt as the whole review is."""

    sturdy: bool = True
    has_topics: bool = True

    def score(self, texts):
        scores = super().score(texts)
        mentioned = np.array([[word in text for word in TOPIC_WORDS.values()] for text in texts])
        sentiments = np.where(mentioned, 2 * (scores.classes[:, None] > 0), NOT_MENTIONED).astype(np.int8)
        return replace(scores, topics=Topics(tuple(TOPIC_WORDS), sentiments) if self.has_topics else None)


@pytest.fixture
def scorer(monkeypatch):
    scorer = KeywordsWithTopics()
    monkeypatch.setattr("sentiq_worker.core.models.open_scorer", lambda *_, **__: (scorer, "cpu"))
    return scorer


def write(rows, name="reviews.csv"):
    """`rows` are dicts, or plain texts."""
    rows = [row if isinstance(row, dict) else {"text": row} for row in rows]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return name


@pytest.fixture
def report(worker, scorer):  # noqa: F811
    """Reports on some rows, and returns the JSON with the page under "page"."""

    def run(rows, *options):
        result = worker("report", *([write(rows)] if rows else []), "--json", *options)
        return json.loads(result.stdout) | {"page": Path("report.html").read_text()}

    return run
