"""How often each topic is praised and faulted, and whose complaints are rising."""

import numpy as np

from sentiq_classifier.scorer import NEGATIVE, NOT_MENTIONED, POSITIVE, SENTIMENTS
from sentiq_worker.report.findings import Rise, Topic
from sentiq_worker.report.reviews import Reviews
from sentiq_worker.report.statistics import find_rises
from sentiq_worker.report.timeline import Timeline


def rank_topics(reviews: Reviews, timeline: Timeline | None) -> list[Topic] | None:
    """Most complaints first. Topics that no review mentions are left out."""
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
    topics = [
        Topic(
            name,
            int(mentioned[:, at].sum()),
            int(complaints[:, at].sum()),
            int(praise[:, at].sum()),
            rises.get(at),
            next(iter(reviews.clearest(complaints[:, at] & alone & reviews.negative, 1)), None),
            next(iter(reviews.clearest(praise[:, at] & alone & reviews.positive, 1)), None),
        )
        for at, name in enumerate(reviews.topics.names)
        if mentioned[:, at].any()
    ]
    return sorted(topics, key=lambda topic: (-topic.complaints, -topic.mentions))
