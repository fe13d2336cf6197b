"""The topic model's card: its figures on the test rows, and what it learnt from."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sentiq_classifier.scorer import Scorer
from sentiq_trainer.report.card import CARD
from sentiq_trainer.report.templates import TEMPLATES
from sentiq_trainer.shipped.data.sources import SOURCES
from sentiq_trainer.shipped.teacher.fine_tune import BASE
from sentiq_trainer.shipped.topics.data import (
    LEFT_OUT,
    MODEL_LABELLED,
    OFF_TOPIC,
    TOPICS,
    WRITTEN,
    Example,
    find_topics,
)
from sentiq_trainer.shipped.topics.measure import Answer, Figures, answer, measure, praises_and_faults

FIXED = TOPICS[:4]
# Topics that are not shipped, as a user would write them. Their words were written before they were measured.
OWN_TOPICS = {
    "battery": ["battery", "charging", "charger", "standby"],
    "camera": ["camera", "photos", "pictures", "selfie"],
    "fit": ["size", "fit", "tight", "loose", "baggy", "runs small", "too long", "too short"],
}
_PHONE_CATEGORIES = {"battery": "battery.*", "camera": "(camera|shooting functions)#.*"}
_FEWEST_MENTIONS = 20  # for a row of a table


def write_card(folder: Path, scorer: Scorer, examples: list[Example]) -> None:
    """`scorer` finds the shipped topics and OWN_TOPICS."""
    answers = answer(scorer, [each for each in examples if each.split == "test"])
    learnt = [each for each in examples if each.split == "train"]
    tables = {
        name: {title: _cells(figures) for title, figures in rows.items() if figures.mentions >= _FEWEST_MENTIONS}
        for name, rows in _tables(answers).items()
    }
    reviews = {(each.language, each.domain) for each in learnt if each.source in (MODEL_LABELLED, OFF_TOPIC)}
    card = TEMPLATES.from_string(Path(__file__).with_name("card.md").read_text(encoding="utf-8")).render(
        tables=tables,
        own_topics=OWN_TOPICS,
        model_labelled=sum(each.source == MODEL_LABELLED for each in learnt),
        written=sum(each.source == WRITTEN for each in learnt),
        sources=[source for source in SOURCES if (source.language, source.kind) in reviews],
        base=BASE,
    )
    (folder / CARD).write_text(card, encoding="utf-8")


def _tables(answers: list[Answer]) -> dict[str, dict[str, Figures]]:
    def where(rows: list[Answer], test: Callable[[Example], bool]) -> list[Answer]:
        return [each for each in rows if test(each.truth)]

    def by(rows: list[Answer], field: str, topics: Sequence[str]) -> dict[str, Figures]:
        values = sorted({getattr(each.truth, field) for each in rows})
        return {v: measure([each for each in rows if getattr(each.truth, field) == v], topics) for v in values}

    known = where(answers, lambda each: each.domain not in LEFT_OUT)
    people = where(known, lambda each: each.source != MODEL_LABELLED)
    english = where(people, lambda each: each.language == "en")
    venues = where(people, lambda each: each.domain in ("restaurant", "hotel", "mams", "cebab"))
    english_venues = where(venues, lambda each: each.language == "en")
    labelled = where(known, lambda each: each.source == MODEL_LABELLED)
    english_labelled = where(labelled, lambda each: each.language == "en")
    phones, airlines = ([each for each in answers if each.truth.domain == name] for name in LEFT_OUT)
    english_phones = where(phones, lambda each: each.language == "en")
    own = [each._replace(truth=_with_own_topics(each.truth)) for each in phones]
    own_english, keywords = where(own, lambda each: each.language == "en"), {"en": OWN_TOPICS}
    clothes = where(english_labelled, lambda each: each.domain == "clothing")
    return {
        "fixed": by(english_venues, "domain", FIXED) | {"All": measure(english_venues, FIXED)},
        "mixed": by(where(english_venues, praises_and_faults), "domain", FIXED),
        "people": {topic: measure(english, [topic]) for topic in TOPICS},
        "labelled": {topic: measure(english_labelled, [topic]) for topic in TOPICS}
        | {"All": measure(english_labelled, TOPICS)},
        "translated": by(where(venues, lambda each: each.language != "en"), "language", FIXED),
        "languages": by(where(labelled, lambda each: each.language != "en"), "language", TOPICS),
        "left_out": {
            "Phones, with people's labels": measure(english_phones, TOPICS),
            "Airlines, model-labelled": measure(airlines, TOPICS),
        },
        "own": {topic: measure(own_english, [topic], keywords) for topic in _PHONE_CATEGORIES}
        | {"battery and camera, in 14 other languages": measure(where(own, _is_translated), [*_PHONE_CATEGORIES])}
        | {"fit, model-labelled": measure(clothes, ["fit"], keywords)},
    }


def _is_translated(example: Example) -> bool:
    return example.language != "en"


def _with_own_topics(example: Example) -> Example:
    return example._replace(topics=find_topics(example.categories, _PHONE_CATEGORIES))


def _cells(figures: Figures) -> list[str]:
    f1s, accuracies = figures[1:3], figures[3:]
    return [
        f"{figures.mentions:,}",
        *("" if each is None else f"{each:.3f}" for each in f1s),
        *("" if each is None else f"{each:.1%}" for each in accuracies),
    ]
