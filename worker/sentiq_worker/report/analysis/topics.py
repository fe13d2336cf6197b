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
    sentiments = reviews.topics.sentiments
    mentioned = sentiments != NOT_MENTIONED
    complaints, praise = (sentiments == SENTIMENTS.index(name) for name in (NEGATIVE, POSITIVE))
    rises: dict[int, Rise] = {}
    if timeline:
        counts, totals = np.stack([timeline.count(column) for column in complaints.T]), timeline.count()
        strength, since = find_rises(counts, totals, len(counts))
        rises = {at: timeline.rise(counts[at], totals, since[at]) for at in np.flatnonzero(strength).tolist()}
    alone = mentioned.sum(axis=1) == 1  # a review about one topic shows that topic best
    stars = reviews.rows["star_polarity"]
    topics = [
        Topic(
            name,
            int(mentioned[:, at].sum()),
            int(complaints[:, at].sum()),
            int(praise[:, at].sum()),
            rises.get(at),
            _quote(reviews, complaints[:, at] & reviews.negative & (stars <= 0), alone, concrete),
            _quote(reviews, praise[:, at] & reviews.positive & (stars >= 0), alone),
        )
        for at, name in enumerate(reviews.topics.names)
        if mentioned[:, at].any()
    ]
    return sorted(topics, key=lambda topic: (-topic.complaints, -topic.mentions))


def _quote(reviews: Reviews, chosen: NDArray[np.bool_], *preferences: NDArray[np.bool_]) -> Quote | None:
    for preferred in preferences:
        chosen = chosen & preferred if (chosen & preferred).any() else chosen
    return next(iter(reviews.clearest(chosen, 1)), None)
