"""What a report says. `--json` prints a `Report`, and the page is made from the same one. Shares run from 0 to 1."""

from datetime import date
from typing import Literal

from msgspec import Struct

Unit = Literal["day", "week", "month", "quarter", "year"]
Verdict = Literal["worse", "better"]


class Share(Struct):
    count: int
    total: int
    share: float
    low: float  # low and high bound the 95% interval
    high: float


class Counts(Struct):
    read: int
    scored: int  # every share is of these
    undecided: int  # among the scored
    unreadable: int
    rejected: int
    duplicates: int
    reject_reasons: dict[str, int]


class Period(Struct):
    start: date
    end: date  # its last day
    negative: Share


class Driver(Struct):
    """The group behind most of a change. The shares are those of all other reviews."""

    name: str
    others_before: Share
    others_after: Share


class Change(Struct):
    """The share of negative reviews in two neighbouring levels."""

    since: date
    direction: Literal["rise", "fall"]
    before: Share
    after: Share
    driver: Driver | None


class Trend(Struct):
    column: str
    unit: Unit
    first: date
    last: date
    undated: int
    periods: list[Period]
    levels: list[Period]  # runs of periods that do not differ clearly, in order of time
    changes: list[Change]  # clearest first


class Group(Struct):
    name: str
    negative: Share
    estimate: float  # the share after shrinking towards the overall share; it orders the groups
    verdict: Verdict | None  # None unless the group clearly differs from the others
    top_complaint: str | None


class Rise(Struct):
    since: date
    before: Share
    after: Share


class Quote(Struct):
    text: str
    highlight: tuple[int, int] | None  # where the phrase is in the text
    date: date | None
    group: str | None
    stars: float | None
    top_stars: int | None  # 5 or 10, if the scale is known


class Topic(Struct):
    name: str
    mentions: int
    complaints: int
    praise: int
    rise: Rise | None  # of its complaints, as a share of all reviews
    complaint_quote: Quote | None
    praise_quote: Quote | None


class Phrase(Struct):
    phrase: str
    variants: list[str]  # the commonest of the other wordings that are counted with it
    count: int  # negative reviews
    positive_count: int
    share: float  # of the negative reviews
    clear: bool  # whether it is rarer in positive reviews by more than chance
    rise: Rise | None  # as a share of the negative reviews
    quotes: list[Quote]


class Disagreement(Struct):
    count: int
    quotes: list[Quote]


class Stars(Struct):
    rated: int
    high_stars_negative_text: Disagreement
    low_stars_positive_text: Disagreement


class Report(Struct):
    sources: list[str]
    model: str
    counts: Counts
    labels: dict[str, Share]
    trend: Trend | None
    group_column: str | None
    groups: list[Group]  # worst first
    topics: list[Topic] | None  # most complaints first; None if the model gives no topics
    phrases: list[Phrase]  # strongest first, and those that are rising before all others
    stars: Stars | None
