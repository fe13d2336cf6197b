"""The three answers at the top of the page, in plain words. The terminal gets them too."""

from collections.abc import Iterator
from datetime import date, timedelta
from operator import attrgetter
from typing import NamedTuple

from sentiq_classifier.scorer import NEGATIVE, POSITIVE
from sentiq_worker.report.findings import Driver, Group, Period, Report, Rise, Share, Topic, Trend, Unit
from sentiq_worker.report.statistics import LEAST_COMPLAINTS, difference_z

FEW_REVIEWS = 30


class Answer(NamedTuple):
    headline: str
    detail: str
    tone: str = "plain"  # or "good" or "bad"
    driver: Driver | None = None


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.995 <= share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def when(day: date, unit: Unit = "day") -> str:
    """The period that holds this day."""
    return format(day, {"year": "%Y", "quarter": "%B %Y", "month": "%B %Y"}.get(unit, "%-d %B %Y"))


def is_new(rise: Rise) -> bool:
    return 10 * rise.before.share <= rise.after.share


def main_topics(topics: list[Topic], kind: str) -> list[Topic]:
    """Ranked by "complaints" or by "praise". A topic with a twentieth of the first one's count may be only mistakes."""
    count = attrgetter(kind)
    return sorted((each for each in topics if 20 * count(each) > max(map(count, topics))), key=count, reverse=True)


def by_rise(topics: list[Topic]) -> list[Topic]:
    """The topics whose complaints rose, the clearest rise first. By points, the largest topic would always lead."""
    rises = [(-difference_z(each.rise.after, each.rise.before), at) for at, each in enumerate(topics) if each.rise]
    return [topics[at] for _, at in sorted(rises)]


def feeling(report: Report) -> Answer:
    negative, positive = report.labels[NEGATIVE], report.labels.get(POSITIVE)
    if positive is None:
        return Answer(
            f"{percent(negative.share)} negative", f"That is {negative.count:,} of {counted(negative.total, 'review')}."
        )
    detail = f"{percent(positive.share)} of the reviews are positive, and {percent(negative.share)} are negative."
    for more, fewer, names, tone in (
        (positive, negative, (POSITIVE, NEGATIVE), "good"),
        (negative, positive, (NEGATIVE, POSITIVE), "bad"),
    ):
        if more.low > fewer.high and more.share > 1.2 * fewer.share:
            mostly = more.low > 0.5 and more.share > 1.5 * fewer.share
            return Answer(f"Mostly {names[0]}" if mostly else "More {} than {}".format(*names), detail, tone)
    return Answer("Too few reviews to say" if negative.total < FEW_REVIEWS else "Opinion is divided", detail)


def change(trend: Trend | None) -> Answer:
    if trend is None:
        return Answer("No dates to compare", "These reviews have no dates, so the report cannot show a trend.")
    if len(trend.periods) == 1:
        return Answer("No dates to compare", f"All the reviews with a date are from {when(trend.first, trend.unit)}.")
    if len(trend.levels) == 1:
        return _unchanged(trend.levels[0].negative)
    start, end = _last_run(trend.levels)
    if _rose(start, end) or start is trend.levels[0]:
        return _lasting(trend, start, end)
    # It fell last, after an earlier rise. What to say depends on how much of that rise is left.
    base, peak = _last_run(trend.levels[: trend.levels.index(start) + 1])
    if end.negative.high < base.negative.low:
        return _lasting(trend, start, end)
    rise, unit = _lasting(trend, base, peak), trend.unit
    detail = f"{rise.detail} Since {when(end.start, unit)} they have been at {percent(end.negative.share)}."
    if 2 * end.negative.share > base.negative.share + peak.negative.share:
        return rise._replace(detail=detail)
    first, last = when(base.end + timedelta(1), unit), when(peak.end, unit)
    headline = f"Worse in {first}" if first == last else f"Worse from {first} to {last}"
    return rise._replace(headline=f"{headline}, then better", detail=detail, tone="plain")


def _unchanged(negative: Share) -> Answer:
    """No change was found, which does not show that the share stayed where it was."""
    if negative.total < FEW_REVIEWS:
        return Answer("Too few reviews to say", f"A trend needs more than {counted(negative.total, 'dated review')}.")
    if negative.count in (0, negative.total):
        return Answer("No change", f"{'Every' if negative.count else 'No'} review with a date is negative.")
    average = percent(negative.share)
    return Answer("No clear change", f"Negative reviews averaged {average}. The ups and downs could be chance.")


def _rose(old: Period, new: Period) -> bool:
    return new.negative.share > old.negative.share


def _last_run(levels: list[Period]) -> tuple[Period, Period]:
    """The two ends of the last run of steps in one direction."""
    start = len(levels) - 2
    while start and _rose(*levels[start - 1 : start + 1]) == _rose(*levels[-2:]):
        start -= 1
    return levels[start], levels[-1]


def _lasting(trend: Trend, old: Period, new: Period) -> Answer:
    word, verb, tone = ("Worse", "rose", "bad") if _rose(old, new) else ("Better", "fell", "good")
    steps = [each for each in trend.changes if old.end < each.since <= new.start]
    return Answer(
        f"{word} since {when(old.end + timedelta(1), trend.unit)}",
        f"Negative reviews {verb} from {percent(old.negative.share)} to {percent(new.negative.share)}.",
        tone,
        steps[0].driver if len(steps) == 1 else None,
    )


def complaint(report: Report) -> Answer:
    if report.phrases:
        top = report.phrases[0]
        subject = f"With wordings such as “{top.variants[0]}”, it" if top.variants else "It"
        detail = f"{subject} comes up in {counted(top.count, 'negative review')}."
        if top.rise and report.trend:
            news = "A new complaint" if is_new(top.rise) else "Rising"
            since = when(top.rise.since, report.trend.unit)
            detail = f"{news}: since {since}, it is in {percent(top.rise.after.share)} of the negative reviews."
        return Answer(f"“{top.phrase}”", detail, "bad")
    if report.topics and (topic := report.topics[0]).complaints >= LEAST_COMPLAINTS:
        return Answer(topic.name.capitalize(), f"It is faulted in {counted(topic.complaints, 'review')}.", "bad")
    if not report.labels[NEGATIVE].count:
        return Answer("Nothing stands out", "No review is negative.")
    return Answer("Nothing stands out", "No phrase comes up often enough in the negative reviews.")


def worst_group(report: Report) -> Group | None:
    return next((group for group in report.groups[:1] if group.verdict == "worse"), None)


def group_name(report: Report, group: Group) -> str:
    """In a sentence, a bare number such as 5.10 needs its column's name."""
    if any(map(str.isalpha, group.name)) or not report.group_column:
        return group.name
    return f"{report.group_column.replace('_', ' ')} {group.name}"


def summary_lines(report: Report) -> Iterator[str]:
    yield f"Scored {report.counts.scored:,} of {counted(report.counts.read, 'review')}."
    for name, answer in (
        ("Feeling", feeling(report)),
        ("Change", change(report.trend)),
        ("Complaint", complaint(report)),
    ):
        yield f"  {name + ':':<11}{answer.headline}. {answer.detail}"
    if group := worst_group(report):
        yield f"  {'Worst:':<11}{group_name(report, group)}, with {percent(group.negative.share)} negative reviews."
