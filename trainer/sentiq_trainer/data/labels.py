"""Decides which class each label in a file stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sentiq_db.errors import DataError
from sentiq_db.ratings import infer_top_rating, polarity
from sentiq_trainer.settings import ReadOptions

BINARY_LABELS = ("negative", "positive")
SHOWN_LABELS = 20
_MISSING = ("n/a", "#n/a", "na", "nan", "none", "null", "-", "?")
_SPELLED_OUT = {"neg": "negative", "neu": "neutral", "pos": "positive"}


class LabelMapping(NamedTuple):
    classes: dict[str, str]  # of each canonical value; an empty class leaves its rows out
    rated: bool = False  # whether some values were read as ratings


def canonical(label: str) -> str:
    """`POS` and `positive` are one label, and so are `4.0` and `4`."""
    label = " ".join(label.casefold().split())
    number = _number(label)
    return _SPELLED_OUT.get(label, label) if number is None else f"{number:.15g}"


def map_labels(counts: Counter[str], are_ratings: bool, read_options: ReadOptions, source: str) -> LabelMapping:
    given = dict.fromkeys(_MISSING, "") | {
        canonical(old): canonical(new) for old, new in read_options.label_map.items()
    }
    classes = {value: given.get(value, value) for value in counts}
    numbers = {value: number for value in counts if value not in given and (number := _number(value)) is not None}
    if not numbers:
        return LabelMapping(classes)
    if words := [value for value in counts if value not in given and value not in numbers]:
        raise DataError(
            f"{source}: words, such as {words[0][:40]!r}, are mixed with numbers. Give each a class with "
            "--label-map LABEL=CLASS, or leave its rows out with --label-map LABEL=."
        )
    seen = {number: counts[value] for value in counts if classes[value] and (number := _number(value)) is not None}
    binary = not are_ratings and seen.keys() in ({0, 1}, {-1, 1})  # --top-rating is then for another file
    if not binary and (top := read_options.top_rating or infer_top_rating(seen, are_ratings)):
        if outliers := [value for value, number in numbers.items() if not 0 <= number <= top]:
            raise DataError(
                f"{source}: the rating {outliers[0]} is not between 0 and {top}. "
                f"Leave its rows out with --label-map {outliers[0]}=, or give the scale with --top-rating."
            )
        stars = {value: _rating_class(number, top, read_options.ratings) for value, number in numbers.items()}
        return LabelMapping(classes | stars, rated=True)
    if seen.keys() <= {0, 1} or seen.keys() == {-1, 1}:
        return LabelMapping(classes | {value: BINARY_LABELS[number == 1] for value, number in numbers.items()})
    unnamed = sort_labels(numbers)
    example = f"{unnamed[0]}=negative,{unnamed[-1]}=positive" if len(unnamed) > 1 else f"{unnamed[0]}=CLASS"
    raise DataError(
        f"{source}: what do the labels {format_labels(unnamed)} mean? Name each one's class, "
        f"as in --label-map {example}. An empty class leaves those rows out. "
        "If they are star ratings, give the highest possible rating with --top-rating."
    )


def sort_labels(names: Iterable[str]) -> list[str]:
    """Sorts by the number that a name starts with, then alphabetically, so the order of the rows does not matter."""
    return sorted(names, key=lambda name: (_number(re.split(r"\s", name)[0]) or 0, name))


def is_missing(label: str, are_ratings: bool = False) -> bool:
    """Whether a canonical label says that nobody judged the review."""
    return label in _MISSING or (are_ratings and label == "0")


def star_name(rating: float) -> str:
    return f"{rating:g} star{'s' * (rating != 1)}"


def star_values(classes: Sequence[str]) -> list[float] | None:
    """Each class's number of stars, if they are all named like "4 stars", or are the numbers 1 to 5."""
    numbers = [re.sub(r"[ _-]*stars?$", "", name, flags=re.IGNORECASE) for name in classes]
    values = [value for value in map(_number, numbers) if value is not None]
    named = set(numbers).isdisjoint(classes) or sorted(values) == [1, 2, 3, 4, 5]
    return values if values and named and len(values) == len(classes) else None


def ratings_for(classes: Iterable[str]) -> str:
    """The value of --ratings that gives these classes."""
    words = [canonical(name) for name in classes]
    return "stars" if star_values(words) else "neutral" if "neutral" in words else "binary"


def format_labels(labels: Sequence[str]) -> str:
    return ", ".join(label[:40] for label in labels[:SHOWN_LABELS]) + (
        " and more" if len(labels) > SHOWN_LABELS else ""
    )


def _rating_class(rating: float, top: int, policy: str | None) -> str:
    if rating == 0:  # how exports say "not rated"
        return ""
    if policy == "stars":
        return star_name(rating)
    if sign := polarity(rating, top):
        return BINARY_LABELS[sign > 0]
    return "neutral" if policy == "neutral" else ""


def _number(label: str) -> float | None:
    return float(label.replace(",", ".")) if re.fullmatch(r"[-+]?\d{1,15}([.,]\d+)?", label, re.ASCII) else None
