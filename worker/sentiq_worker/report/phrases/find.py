"""Finds complaints in a sample, and then counts them in all reviews."""

import numpy as np

from sentiq_worker.feeds.report import progress
from sentiq_worker.report.findings import Phrase
from sentiq_worker.report.phrases.candidates import find_candidates
from sentiq_worker.report.phrases.merging import Complaint, merge
from sentiq_worker.report.phrases.quotes import pick_quotes
from sentiq_worker.report.phrases.sample import Sample
from sentiq_worker.report.phrases.tokens import tokenize
from sentiq_worker.report.reviews import Reviews, plain_text
from sentiq_worker.report.statistics import Integers
from sentiq_worker.report.timeline import Timeline

PHRASES = 12
VARIANTS = 4


def find_phrases(reviews: Reviews, timeline: Timeline | None) -> list[tuple[Phrase, Integers]]:
    """Each phrase, with the negative reviews that use it."""
    sample = Sample(reviews)
    complaints = merge(find_candidates(sample, timeline), PHRASES)
    found = []
    for complaint, users in zip(complaints, _users(complaints, reviews), strict=True):
        negative, rise = users[reviews.negative[users]], None
        if timeline and complaint.lead.rise:
            rise = timeline.rise(timeline.count(negative), timeline.count(reviews.negative), complaint.lead.since)
        others = [each for each in complaint.wordings if each is not complaint.title]
        phrase = Phrase(
            complaint.title.text,
            [each.text for each in sorted(others, key=lambda each: -len(each.users))[:VARIANTS]],
            len(negative),
            len(users) - len(negative),
            round(len(negative) / int(reviews.negative.sum()), 6),
            complaint.lead.clear,
            rise,
            pick_quotes(complaint, sample, reviews),
        )
        found.append((phrase, negative))
    return found


def _users(complaints: list[Complaint], reviews: Reviews) -> list[Integers]:
    """For each complaint, the negative and positive reviews that use one of its wordings."""
    if not complaints:
        return []
    polar, start = np.flatnonzero(reviews.negative | reviews.positive), 0
    uses = np.zeros((len(complaints), len(polar)), bool)
    firsts = {wording.hashes[0] for complaint in complaints for wording in complaint.wordings}
    with progress("Counted", len(polar)) as bar:
        for texts in reviews.spool.batches(reviews.rows["text"][polar]):
            tokens = tokenize(list(map(plain_text, texts)))
            positions = {first: np.flatnonzero(tokens.hashes == first) for first in firsts}
            for used, complaint in zip(uses, complaints, strict=True):
                for wording in complaint.wordings:
                    used[start + tokens.texts[tokens.matches(positions[wording.hashes[0]], wording.hashes)]] = True
            start += len(texts)
            bar.update(len(texts))
    return [polar[used] for used in uses]
