"""The steps of a report, from sources to findings."""

from collections.abc import Callable, Sequence
from tempfile import TemporaryFile

import numpy as np

from sentiq_classifier.scorer import Scorer, explain_unreadable
from sentiq_db.columns.breakdown import Wanted
from sentiq_db.errors import DataError
from sentiq_worker.feeds.report import say
from sentiq_worker.report.analysis.groups import compare_groups
from sentiq_worker.report.analysis.stars import compare_stars
from sentiq_worker.report.analysis.topics import rank_topics
from sentiq_worker.report.analysis.trend import find_trend
from sentiq_worker.report.findings import Counts, Report
from sentiq_worker.report.phrases.find import find_phrases
from sentiq_worker.report.reading.collect import Collected, collect
from sentiq_worker.report.reading.sources import Source
from sentiq_worker.report.reading.spool import Spool
from sentiq_worker.report.reviews import Reviews, score_reviews
from sentiq_worker.report.statistics import share
from sentiq_worker.report.timeline import make_timeline


def build_report(
    sources: Sequence[Source], wanted: Wanted, date_order: str | None, load: Callable[[], Scorer]
) -> Report:
    with TemporaryFile() as file:
        spool = Spool(file)
        collected = collect(sources, spool, wanted, date_order)
        if not len(collected.rows):
            raise DataError("There are no reviews to report on. Check the input, or --text-column.")
        scorer = load()
        reviews = score_reviews(scorer, collected, spool)
        warning = explain_unreadable(len(collected.rows) - len(reviews.rows), len(collected.rows))
        if not len(reviews.rows):
            raise DataError(warning or "The model cannot read these reviews. Pass --model one for their language.")
        if warning:
            say(warning)
        return analyze(reviews, collected, [source.title for source in sources], scorer.version)


def analyze(reviews: Reviews, collected: Collected, titles: list[str], model: str) -> Report:
    timeline, scored = make_timeline(reviews.rows["day"]), len(reviews.rows)
    phrases = find_phrases(reviews, timeline)
    concrete = np.zeros(scored, bool)
    for _, users in phrases:
        concrete[users] = True
    rejected = collected.rejects.total()
    label_counts = np.bincount(reviews.classes, minlength=len(reviews.labels))
    return Report(
        sources=titles,
        model=model,
        counts=Counts(
            read=collected.read,
            scored=scored,
            undecided=int((~reviews.decided).sum()),
            unreadable=len(collected.rows) - scored,
            rejected=rejected,
            duplicates=collected.read - len(collected.rows) - rejected,
            reject_reasons=dict(collected.rejects.most_common()),
        ),
        labels={label.casefold(): share(label_counts[at], scored) for at, label in enumerate(reviews.labels)},
        trend=find_trend(reviews, timeline, collected.date_column or "") if timeline else None,
        group_column=collected.grouping.column if collected.grouping else None,
        groups=compare_groups(reviews, {phrase.phrase: users for phrase, users in phrases}),
        topics=rank_topics(reviews, timeline, concrete),
        phrases=[phrase for phrase, _ in phrases],
        stars=compare_stars(reviews),
    )
