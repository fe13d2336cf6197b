"""Decides which class each label in a file stands for."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sentiq_db.errors import DataError
from sentiq_trainer.settings import Reading

POLAR = ("negative", "positive")
SHOWN_LABELS = 20
_MISSING = ("n/a", "#n/a", "na", "nan", "none", "null", "-", "?")
_SPELLED_OUT = {"neg": "negative", "neu": "neutral", "pos": "positive"}


class Naming(NamedTuple):
    classes: dict[str, str]  # of each canonical value; an empty class leaves its rows out
    rated: bool = False  # whether some values were read as ratings


def canonical(label: str) -> str:
    """`POS` and `positive` are one label, and so are `4.0` and `4`."""
    label = " ".join(label.casefold().split())
    number = _number(label)
    return _SPELLED_OUT.get(label, label) if number is None else f"{number:.15g}"


def name_classes(counts: Counter[str], are_ratings: bool, reading: Reading, source: str) -> Naming:
    given = dict.fromkeys(_MISSING, "") | {canonical(old): canonical(new) for old, new in reading.label_map.items()}
    classes = {value: given.get(value, value) for value in counts}
    numbers = {value: number for value in counts if value not in given and (number := _number(value)) is not None}
    if not numbers:
        return Naming(classes)
    if words := [value for value in counts if value not in given and value not in numbers]:
        raise DataError(
            f"{source}: words, such as {words[0][:40]!r}, stand among numbers. Give each a class with "
            "--label-map LABEL=CLASS, or leave its rows out with --label-map LABEL=."
        )
    seen = {number: counts[value] for value in counts if classes[value] and (number := _number(value)) is not None}
    thumbs = not are_ratings and seen.keys() in ({0, 1}, {-1, 1})  # --top-rating is then for another file
    if not thumbs and (top := reading.top_rating or _top_rating(seen, are_ratings)):
        if strays := [value for value, number in numbers.items() if not 0 <= number <= top]:
            raise DataError(
                f"{source}: the rating {strays[0]} is not between 0 and {top}. "
                f"Leave its rows out with --label-map {strays[0]}=, or give the scale with --top-rating."
            )
        stars = {value: _rated(number, top, reading.ratings) for value, number in numbers.items()}
        return Naming(classes | stars, rated=True)
    if seen.keys() <= {0, 1} or seen.keys() == {-1, 1}:
        return Naming(classes | {value: POLAR[number == 1] for value, number in numbers.items()})
    unnamed = order(numbers)
    example = f"{unnamed[0]}=negative,{unnamed[-1]}=positive" if len(unnamed) > 1 else f"{unnamed[0]}=CLASS"
    raise DataError(
        f"{source}: what do the labels {listed(unnamed)} mean? Name each one's class, "
        f"as in --label-map {example}; a name left empty leaves those rows out. "
        "If they are star ratings, give the highest possible with --top-rating."
    )


def order(names: Iterable[str]) -> list[str]:
    """By the number in a name, then by the alphabet: never by the order of the rows."""
    return sorted(names, key=lambda name: (_number(re.split(r"\s", name)[0]) or 0, name))


def listed(labels: Sequence[str]) -> str:
    return ", ".join(label[:40] for label in labels[:SHOWN_LABELS]) + (
        " and more" if len(labels) > SHOWN_LABELS else ""
    )


def _top_rating(seen: dict[float, int], are_ratings: bool) -> int | None:
    """Only where the values leave no doubt: 0-4 and 1-2, say, are codes as often as they are stars."""
    low, high = min(seen), max(seen)
    if 5 in seen and sum(rows for rating, rows in seen.items() if rating > 5) < seen[5] / 10:
        high = 5  # a few strays do not change the scale
    if are_ratings and low >= 0:
        return 5 if 4 < high <= 5 else 10 if 8 < high <= 10 else None
    return 5 if (low, high) == (1, 5) else 10 if (low, high) == (1, 10) else None


def _rated(rating: float, top: int, policy: str) -> str:
    if rating == 0:  # how exports say "not rated"
        return ""
    if policy == "stars":
        return f"{rating:g} star{'s' * (rating != 1)}"
    # Of five stars, 2 or fewer against 4 or more; of ten, 4 or fewer against 7 or more.
    if rating <= top * 0.4 or rating >= math.ceil(top * 0.7):
        return POLAR[rating > top / 2]
    return "neutral" if policy == "neutral" else ""


def _number(label: str) -> float | None:
    return float(label.replace(",", ".")) if re.fullmatch(r"[-+]?\d{1,15}([.,]\d+)?", label, re.ASCII) else None
