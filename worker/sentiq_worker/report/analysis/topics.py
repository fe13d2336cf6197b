"""How often each topic is praised and faulted, and whose complaints are rising."""

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.scorer import NEGATIVE, NOT_MENTIONED, POSITIVE, SENTIMENTS
from sentiq_worker.report.findings import Quote, Rise, Topic
from sentiq_worker.report.reviews import Reviews
from sentiq_worker.report.statistics import find_rises
from sentiq_worker.report.timeline import Timeline


def rank_topics(reviews: Reviews, timeline: Timeline | None, concrete: NDArray[np.bool_]) -> list[Topic] | None:
    """Most complaints first. Topics that no review mentions are left out.

    `concrete` marks the reviews that use one of the report's phrases. They make better quotes than a rant does.
    """
    if reviews.topics is None:
        return None
    columns, stars = reviews.topics.sentiments.T, reviews.rows["star_polarity"]
    mentions = np.zeros(len(reviews.rows), np.intp)
    for column in columns:
        mentions += column != NOT_MENTIONED
    alone, topics = mentions == 1, []  # a review about one topic shows that topic best
    for name, column in zip(reviews.topics.names, columns, strict=True):
        complaints, praise = (column == SENTIMENTS.index(sentiment) for sentiment in (NEGATIVE, POSITIVE))
        topic = Topic(
            name,
            int((column != NOT_MENTIONED).sum()),
            int(complaints.sum()),
            int(praise.sum()),
            _rise(timeline, complaints, len(columns)) if timeline else None,
            _quote(reviews, complaints & reviews.negative & (stars <= 0), alone, concrete),
            _quote(reviews, praise & reviews.positive & (stars >= 0), alone),
        )
        if topic.mentions:
            topics.append(topic)
    return sorted(topics, key=lambda topic: (-topic.complaints, -topic.mentions))


def _rise(timeline: Timeline, complaints: NDArray[np.bool_], topics: int) -> Rise | None:
    counts, totals = timeline.count(complaints), timeline.count()
    (strength,), (since,) = find_rises(counts[None], totals, topics)
    return timeline.rise(counts, totals, since) if strength else None


def _quote(reviews: Reviews, chosen: NDArray[np.bool_], *preferences: NDArray[np.bool_]) -> Quote | None:
    for preferred in preferences:
        chosen = chosen & preferred if (chosen & preferred).any() else chosen
    return next(iter(reviews.clearest(chosen, 1)), None)
