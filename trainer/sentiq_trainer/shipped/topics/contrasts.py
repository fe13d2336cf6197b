"""Joins short texts that feel differently about different topics. This ties each feeling to its clause."""

import random

from sentiq_classifier.scorer import NEGATIVE, POSITIVE
from sentiq_trainer.shipped.topics.data import CONTRAST, Example

_BUT = {
    "en": ["but", "but", "though", "although", "however", "while", "and", "yet"],
    **{"es": ["pero", "aunque"], "de": ["aber", "doch"], "fr": ["mais"], "pt": ["mas"], "it": ["ma", "però"]},
    **{"nl": ["maar"], "pl": ["ale"], "ru": ["но", "а"], "tr": ["ama"], "ar": ["لكن"], "id": ["tapi"]},
    **{"zh": ["但是", "不过"], "ja": ["でも"], "ko": ["하지만"], "vi": ["nhưng"]},
}
_LONGEST = 75  # bytes, so that two texts fit in one window


def join_contrasts(examples: list[Example], count: int) -> list[Example]:
    """About `count` of them, and half of those in English."""
    groups: dict[tuple[str, str], list[Example]] = {}
    for each in examples:
        sentiments = set(each.topics.values())
        if each.language in _BUT and len(each.text.encode()) <= _LONGEST and sentiments in ({NEGATIVE}, {POSITIVE}):
            groups.setdefault((each.language, sentiments.pop()), []).append(each)
    languages = [language for language in _BUT if {(language, NEGATIVE), (language, POSITIVE)} <= groups.keys()]
    weights = [len(languages) if language == "en" else 1 for language in languages]
    rng, joined = random.Random(0), []
    for language in rng.choices(languages, weights, k=count) if languages else []:
        first, second = (rng.choice(groups[language, sentiment]) for sentiment in rng.sample([NEGATIVE, POSITIVE], 2))
        if not first.topics.keys() & second.topics.keys():
            link = rng.choice(
                [", ", ". ", *(f"{pause} {rng.choice(_BUT[language])} " for pause in (",", ",", "", "."))]
            )
            text, topics = first.text.rstrip(" \n.!。！") + link + second.text, first.topics | second.topics
            unknown = (first.unknown | second.unknown) - topics.keys()
            joined.append(
                Example(text, CONTRAST, CONTRAST, language, "train", topics, unknown, first.terms + second.terms)
            )
    return joined
