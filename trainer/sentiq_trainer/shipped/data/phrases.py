"""Short texts that review sets hardly hold: questions, plain facts, non-answers, emoji and ratings in words.

phrases.toml has the patterns, which are model-written and model-labelled. `{a|b}` stands for either a or b.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from sentiq_classifier.scorer import NEGATIVE, NEUTRAL, POSITIVE, SENTIMENTS
from sentiq_trainer.shipped.data.negations import negations

_CHOICE = re.compile(r"\{([^{}]*)\}")
_DRAWS, _DRAWS_PER_CHOICE = 4, 2  # for each pattern
_RATINGS = 9_000


def generate_phrases() -> tuple[list[str], list[int]]:
    """The texts, and their labels as indices into SENTIMENTS."""
    patterns = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))
    draw, ratings = random.Random(0), patterns.pop("ratings")
    rows = [*negations(), *(_rating(ratings, draw) for _ in range(_RATINGS))]
    for language in patterns.values():
        for label, lines in language.items():
            rows += [(text, label) for line in lines.strip().splitlines() for text in _variants(line, draw)]
    draw.shuffle(rows)
    return [text for text, _ in rows], [SENTIMENTS.index(label) for _, label in rows]


def _variants(pattern: str, draw: random.Random) -> Iterator[str]:
    for _ in range(_DRAWS + _DRAWS_PER_CHOICE * pattern.count("|")):
        text = _expand(pattern, draw)
        text = text[0].upper() + text[1:] if draw.random() < 0.7 else text
        yield text + draw.choice(["", "", "."]) if text[-1].isalnum() else text


def _expand(pattern: str, draw: random.Random) -> str:
    while "{" in pattern:
        pattern = _CHOICE.sub(lambda choice: draw.choice(choice[1].split("|")), pattern)
    return " ".join(pattern.split())


def _rating(patterns: dict[str, list[str]], draw: random.Random) -> tuple[str, str]:
    top = draw.choice([5, 10])
    score = draw.choice([*range(top + 1), top, 1])
    label = NEGATIVE if score <= 0.4 * top else NEUTRAL if score <= 0.6 * top else POSITIVE
    pattern = draw.choice(patterns["any_scale"] + patterns["five_stars"] * (top == 5))
    spelled = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
    fields = {"SCORE": score, "TOP": top, "WORD": spelled[score], "STARS": "{" + "⭐" * score + "|" + "★" * score + "}"}
    if "STARS" in pattern and score < 4:  # a few stars could also be decoration, unless the empty ones show
        fields["STARS"] = "★" * score + "☆" * (top - score)
    for name, value in fields.items():
        pattern = pattern.replace(name, str(value))
    return _expand(pattern, draw), label
