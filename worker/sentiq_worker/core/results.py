"""What became of one record. A producer imports this, so it must stay light."""

import msgspec


class Result(msgspec.Struct, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """A review's score, or else the reason why it was rejected."""

    dataset: str | None = None  # None if the review was not stored
    id: str | None = None
    label: str | None = None
    confidence: float | None = None
    decided: bool | None = None
    probabilities: dict[str, float] | None = None  # by label name
    model: str | None = None  # the version
    rejected: str | None = None  # the reason, in place of the score
    topics: dict[str, str] | None = None  # the sentiment for each topic that was found; None unless topics are on
    detail: str | None = None  # explains `rejected`
    superseded: bool = False  # the tables keep another version of the review, and any score here is that one's
    deleted: bool = False
