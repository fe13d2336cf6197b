"""The words that name no complaint by themselves: function words, and words that only say "bad" or "good"."""

import re
import runpy
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from sentiq_classifier.text.characters import fold_text
from sentiq_db.columns.cells import HEADINGS
from sentiq_worker.report.phrases.tokens import is_unspaced, tokenize

MAX_ENTRY_WORDS = 5
WORD_LENGTHS = range(2, 40)
_ENDING = re.compile(r"(?<=...)(?:ing|ed|est|er|[aeoy])s?$|(?<=..)(?<!s)s$|(?<=^log)in$|^و?ال(?=...)")


class Lexicon(NamedTuple):
    """An entry of several words, or of several characters of a script without spaces, has spaces between them."""

    stop: frozenset[str]
    vague: frozenset[str]
    vague_stems: tuple[str, ...]
    may_start: frozenset[str]
    may_end: frozenset[str]

    def trim(self, words: Sequence[str]) -> slice:
        """What is left without the empty words at both ends: "a refund" is "refund", but "no refund" stays."""
        full = self._meaningful(words)
        starts = [at for at, word in enumerate(words) if full[at] or word in self.may_start]
        ends = [at for at, word in enumerate(words) if full[at] or (word in self.may_end and at and full[at - 1])]
        return slice(starts[0], ends[-1] + 1) if ends else slice(0, 0)

    def stems(self, words: Sequence[str]) -> frozenset[str]:
        """Of the words that carry meaning. It is empty if the phrase says nothing."""
        full = self._meaningful(words)
        if all(stop for stop, counts in zip(_covered(words, self.stop), full, strict=True) if counts):
            return frozenset()
        return frozenset(map(_stem, compress(words, full)))

    def _meaningful(self, words: Sequence[str]) -> list[bool]:
        # In a script without spaces, a character that is a function word is often part of another word too.
        return [
            not (vague or word in self.may_start or word in self.may_end)
            and (is_unspaced(word) or not (stop or word.isdigit() or len(word) not in WORD_LENGTHS))
            for word, stop, vague in zip(words, _covered(words, self.stop), self.vague_words(words), strict=True)
        ]

    def vague_words(self, words: Sequence[str]) -> list[bool]:
        covered = _covered(words, self.vague)
        return [listed or word.startswith(self.vague_stems) for word, listed in zip(words, covered, strict=True)]


def lexicon_for(words: Sequence[str]) -> Lexicon:
    """The lexicon of the language that these words are in. One for all would drop "die" and "fast" from English."""
    votes = Counter(language for word in words for language in _languages_of(word))
    return _lexicon(max(_lists(), key=votes.__getitem__))


def _stem(word: str) -> str:
    """Enough to see that "crashes" and "crashing" are one word."""
    if "가" <= word[0] <= "힣":
        return word[:2]
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", word))[:6]


@lru_cache(1 << 16)
def spelling(word: str) -> str:
    return fold_text(word).replace("'", "")


@lru_cache(1 << 16)
def _languages_of(word: str) -> tuple[str, ...]:
    lexicons = ((language, _lexicon(language)) for language in _lists())
    return tuple(language for language, each in lexicons if word in each.stop or each.vague_words([word])[0])


def _covered(words: Sequence[str], entries: frozenset[str]) -> list[bool]:
    covered = [False] * len(words)
    for start in range(len(words)):
        for end in range(start + 1, min(start + MAX_ENTRY_WORDS, len(words)) + 1):
            if " ".join(words[start:end]) in entries:
                covered[start:end] = [True] * (end - start)
    return covered


@cache
def _lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def _lexicon(language: str) -> Lexicon:
    # spaCy's list is run as a file, because importing spaCy and its languages takes several seconds.
    spacy = find_spec("spacy")
    assert spacy and spacy.origin
    stop_words = runpy.run_path(str(Path(spacy.origin).parent / "lang" / language / "stop_words.py"))["STOP_WORDS"]
    own = _lists()[language]
    vague = f"{own['vague']} {own.get('filler', '')}".split() + list(HEADINGS)
    return Lexicon(
        _entries(list(stop_words)),
        _entries([word for word in vague if not word.endswith("*")]),
        tuple(_entries([word for word in vague if word.endswith("*")])),
        _entries(own.get("may_start", "").split()),
        _entries(own.get("may_end", "").split()),
    )


def _entries(written: list[str]) -> frozenset[str]:
    tokens = tokenize(written)
    words: list[list[str]] = [[] for _ in written]
    for entry, start, end in zip(tokens.texts.tolist(), tokens.starts.tolist(), tokens.ends.tolist(), strict=True):
        words[entry].append(spelling(written[entry][start:end]))
    return frozenset(filter(None, map(" ".join, words)))
