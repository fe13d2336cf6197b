"""Picks the sentences to quote for a complaint."""

import re

from sentiq_worker.report.findings import Quote
from sentiq_worker.report.phrases.merging import Complaint
from sentiq_worker.report.phrases.sample import Sample
from sentiq_worker.report.reviews import Reviews

QUOTES = 3
CONSIDERED = 60  # uses of each wording
CONTEXT = 110  # characters on each side of the phrase
GOOD_BYTES = range(40, 140)
_SENTENCE_END = re.compile(r"[.!?…؟]+(?:\s|$)|[。！？]+|\n")


def pick_quotes(complaint: Complaint, sample: Sample, reviews: Reviews) -> list[Quote]:
    """Whole sentences of a readable length, from clearly negative reviews, and no two alike."""
    ranked, tokens, title = [], sample.tokens, complaint.title
    for wording in complaint.wordings:
        for position in wording.positions[:CONSIDERED].tolist():
            text, review = sample.texts[tokens.texts[position]], int(sample.reviews[tokens.texts[position]])
            span = int(tokens.starts[position]), int(tokens.ends[position + len(wording.hashes) - 1])
            quote = reviews.quote(review, *_sentence(text, *span))
            misfit = len(quote.text.encode()) not in GOOD_BYTES or reviews.rows["star_polarity"][review] > 0
            rank = bool(misfit), wording is not title, -reviews.confidence[review]
            ranked.append((rank, review, quote))
    quotes: dict[int, Quote] = {}
    for _, review, quote in sorted(ranked, key=lambda each: each[0]):
        if len(quotes) < QUOTES and all(quote.text.casefold() != other.text.casefold() for other in quotes.values()):
            quotes.setdefault(review, quote)
    return list(quotes.values())


def _sentence(text: str, start: int, end: int) -> tuple[str, tuple[int, int]]:
    """The sentence around a phrase, and the phrase's place in it."""
    *earlier, before = _SENTENCE_END.split(text[max(start - CONTEXT, 0) : start])
    if not earlier and start > CONTEXT:
        before = "…" + before.split(" ", 1)[-1]
    after = text[end : end + CONTEXT]
    if stop := _SENTENCE_END.search(after):
        after = after[: stop.end()]
    elif end + CONTEXT < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    before = before.lstrip()
    return before + text[start:end] + after.rstrip(), (len(before), len(before) + end - start)
